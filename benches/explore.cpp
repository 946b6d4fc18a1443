// Untuned kernels with 6 loops and 4 arrays each: a layer of a network, and a filter over its results.
// -DKERNELS=10 gives ten.
#include <sycl/sycl.hpp>

#ifndef KERNELS
#define KERNELS 1
#endif

constexpr int kSize = 64, kTaps = 16;

template <int Id> void layer(const float *in, float *out) {
  float weights[kSize][kSize], inputs[kSize][kSize], results[kSize * kSize + kTaps], taps[kTaps];
  for (int at = 0; at < kSize * kSize; at++) {
    weights[at / kSize][at % kSize] = in[at];
    inputs[at / kSize][at % kSize] = in[at] + (Id + 1);
    taps[at % kTaps] = in[at];
  }
  for (int i = 0; i < kSize; i++)
    for (int j = 0; j < kSize; j++) {
      float sum = 0;
      for (int k = 0; k < kSize; k++) sum += inputs[i][k] * weights[j][k];
      results[i * kSize + j] = sum;
    }
  for (int t = 0; t < kSize * kSize - kTaps; t++) {
    float sum = 0;
    for (int tap = 0; tap < kTaps; tap++) sum += taps[tap] * results[t + tap];
    out[t] = sum;
  }
}

template <int Id> class Layer;

template <int... Ids> void launch(sycl::queue &queue, const float *in, float *out, std::integer_sequence<int, Ids...>) {
  (queue.single_task<Layer<Ids>>([=]() [[intel::kernel_args_restrict]] { layer<Ids>(in, out); }), ...);
}

void run(sycl::queue &queue, const float *in, float *out) {
  launch(queue, in, out, std::make_integer_sequence<int, KERNELS>());
}
