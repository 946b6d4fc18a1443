#include "filters.hpp"

#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

void reverse(Block &block) {
  sycl::queue queue{sycl::ext::intel::fpga_emulator_selector_v};
  int *io = sycl::malloc_shared<int>(8, queue);
  queue.copy(block.data(), io, 8).wait();
  queue.single_task<class Reverse>([=] {
    int samples[8];
    for (int i = 0; i < 8; ++i) samples[i] = io[i];
    for (int i = 0; i < 8; ++i) io[i] = samples[7 - i];
  }).wait();
  queue.copy(io, block.data(), 8).wait();
  sycl::free(io, queue);
}
