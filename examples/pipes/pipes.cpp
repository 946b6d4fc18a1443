// Three kernels that run at once: one reads a block, one transposes it, and one sums and writes it.

#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

#include <iostream>

constexpr int kSide = 4;
constexpr int kCount = kSide * kSide;

using Rows = sycl::ext::intel::pipe<class RowsId, int, 4>;
using Columns = sycl::ext::intel::pipe<class ColumnsId, int, 4>;

int main() {
  sycl::queue queue{sycl::ext::intel::fpga_emulator_selector_v};
  int *in = sycl::malloc_shared<int>(kCount, queue);
  int *out = sycl::malloc_shared<int>(kSide, queue);
  for (int i = 0; i < kCount; ++i) in[i] = i;

  queue.single_task<class Read>([=] {
    for (int i = 0; i < kCount; ++i) Rows::write(in[i]);
  });
  queue.single_task<class Transpose>([=] {
    [[intel::numbanks(2)]] int tile[kSide][kSide];
    for (int i = 0; i < kCount; ++i) tile[i / kSide][i % kSide] = Rows::read();
    for (int i = 0; i < kCount; ++i) Columns::write(tile[i % kSide][i / kSide]);
  });
  queue.single_task<class Sum>([=] {
    int sums[kSide] = {};
    for (int i = 0; i < kCount; ++i) sums[i / kSide] += Columns::read();
    for (int i = 0; i < kSide; ++i) out[i] = sums[i];
  });
  queue.wait();

  std::cout << "column sums:";
  for (int i = 0; i < kSide; ++i) std::cout << ' ' << out[i];
  std::cout << '\n';
  sycl::free(in, queue);
  sycl::free(out, queue);
}
