#include "filters.hpp"

#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

void histogram(Block &block) {
  sycl::queue queue{sycl::ext::intel::fpga_emulator_selector_v};
  int *io = sycl::malloc_shared<int>(8, queue);
  queue.copy(block.data(), io, 8).wait();
  queue.single_task<class Histogram>([=] {
    int bins[8];
    for (int i = 0; i < 8; ++i) bins[i] = 0;
    for (int i = 0; i < 8; ++i) ++bins[io[i] & 7];
    for (int i = 0; i < 8; ++i) io[i] = bins[i];
  }).wait();
  queue.copy(io, block.data(), 8).wait();
  sycl::free(io, queue);
}
