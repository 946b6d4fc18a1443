// A template-heavy design for the benchmark: many kernels, each a pipeline of banked stages with
// unrolled loops. icpx makes a module of more than 20 MB from it.

#include <utility>

template <class Name, class Body>
__attribute__((sycl_kernel)) void single_task(const Body &body) { body(); }

namespace dsp {

template <class T, int Tag> struct Sample {
  T re, im;
  Sample operator+(Sample other) const { return {T(re + other.re), T(im + other.im)}; }
};

template <class Pixel, int Width, class Policy> struct Window {
  [[intel::numbanks(2), intel::bankwidth(sizeof(Pixel))]] Pixel rows[2][Width];
  [[intel::fpga_register]] int column = 0;

  Pixel push(Pixel p) {
    Pixel oldest = rows[0][column];
    rows[0][column] = rows[1][column];
    rows[1][column] = p;
    column = (column + 1) % Width;
    return oldest + p;
  }
};

template <int Kernel, int Index> struct Policy {};

template <class T, int Kernel, int Index>
[[clang::annotate("@critical_path(pointcut='around')")]] void stage(Sample<T, Kernel> *io, int n) {
  using S = Sample<T, Kernel>;
  [[intel::fpga_memory("MLAB"), intel::numbanks(4), intel::bankwidth(sizeof(S))]] S tile[8][16];
  [[intel::doublepump, intel::max_replicates(2)]] T gain[32];
  S history[64];
  T taps[8];
  Window<S, 16 << Index % 3, Policy<Kernel, Index>> window;
  for (int i = 0; i < n; ++i) {
    S sum = window.push(io[i]);
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) tile[i & 7][4 * (i & 3) + lane] = io[i + lane];
#pragma unroll
    for (int tap = 7; tap > 0; --tap) taps[tap] = taps[tap - 1];
    taps[0] = sum.re;
    gain[i & 31] = tile[i & 7][i & 15].re + taps[7];
    history[i & 63] = tile[(i + 1) & 7][3] + history[(i + 1) & 63];
    io[i] = {gain[(i + 3) & 31], history[i & 63].im};
  }
}

template <class T, int Kernel> class Pipeline;

template <class T, int Kernel, int... Index>
void pipeline(void *io, int n, std::integer_sequence<int, Index...>) {
  auto *samples = static_cast<Sample<T, Kernel> *>(io);
  single_task<Pipeline<T, Kernel>>([=] { (stage<T, Kernel, Index>(samples, n), ...); });
}

template <int... Kernel> void design(void *io, int n, std::integer_sequence<int, Kernel...>) {
  (pipeline<float, Kernel>(io, n, std::make_integer_sequence<int, 8>{}), ...);
  (pipeline<short, Kernel>(io, n, std::make_integer_sequence<int, 8>{}), ...);
}

} // namespace dsp

void run(void *io, int n) { dsp::design(io, n, std::make_integer_sequence<int, 140>{}); }
