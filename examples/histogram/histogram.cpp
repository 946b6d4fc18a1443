// Counts how much each pixel of an image differs from the one above it, eight pixels a cycle.

#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

#include <iostream>

constexpr int kLanes = 8, kBins = 256, kWidth = 1024, kHeight = 16;
constexpr int kSteps = kWidth / kLanes;

int main() {
  sycl::queue queue{sycl::ext::intel::fpga_emulator_selector_v};
  int *image = sycl::malloc_shared<int>(kWidth * kHeight, queue);
  int *totals = sycl::malloc_shared<int>(kBins, queue);
  for (int i = 0; i < kWidth * kHeight; ++i) image[i] = (i / kWidth) * (i % kWidth % 3);

  queue.single_task<class Histogram>([=] {
    [[intel::numbanks(2), intel::bankwidth(4)]] int counts[kBins][kLanes];
    int above[kSteps][kLanes];
    for (int i = 0; i < kBins * kLanes; ++i) counts[i / kLanes][i % kLanes] = 0;

    for (int i = 0; i < kSteps * kHeight; ++i) {
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        int pixel = image[i * kLanes + lane];
        if (i >= kSteps) ++counts[(pixel - above[i % kSteps][lane]) & (kBins - 1)][lane];
        above[i % kSteps][lane] = pixel;
      }
    }

    for (int bin = 0; bin < kBins; ++bin) {
      int total = 0;
      for (int lane = 0; lane < kLanes; ++lane) total += counts[bin][lane];
      totals[bin] = total;
    }
  }).wait();

  std::cout << "differences of 0, 1 and 2: " << totals[0] << ' ' << totals[1] << ' ' << totals[2] << '\n';
  sycl::free(image, queue);
  sycl::free(totals, queue);
}
