// A design that does little but load and store on-chip memory, for the cost of `build --profile`.
// It prints a checksum. The argument `group` runs the NDRange kernel in place of the single task.

#include <sycl/ext/intel/fpga_extensions.hpp>
#include <sycl/sycl.hpp>

#include <cstdio>

class Task;
class Group;

static unsigned filter(const unsigned *window, const unsigned *taps) {
  unsigned sum = 0;
  for (int i = 0; i < 8; ++i) sum += window[i] * taps[i];
  return sum;
}

int main(int count, char **) {
  sycl::queue queue(sycl::ext::intel::fpga_emulator_selector_v);
  constexpr int kItems = 4096;
  unsigned *out = sycl::malloc_shared<unsigned>(kItems, queue);
  std::fill_n(out, kItems, 1);
  if (count == 1) {
    // 36 accesses a step: a shift register, a filter through pointers, a dictionary and a histogram.
    queue.single_task<Task>([=] {
      unsigned window[8] = {}, taps[8], dictionary[4096] = {}, bins[256] = {}, state = out[0];
      for (int i = 0; i < 8; ++i) taps[i] = out[i] + i;
      for (int step = 0; step < 50'000'000; ++step) {
        for (int i = 0; i < 7; ++i) window[i] = window[i + 1];
        window[7] = state = state * 1664525 + 1013904223;
        unsigned hash = filter(window, taps) >> 20;
        bins[dictionary[hash] & 255] += 1;
        dictionary[hash] = window[0] >> 8;
      }
      for (int i = 0; i < 256; ++i) out[i] = bins[i];
    }).wait();
  } else {
    queue.parallel_for<Group>(sycl::nd_range<1>(kItems, 64), [=](sycl::nd_item<1> item) {
      auto &tile = *sycl::ext::oneapi::group_local_memory_for_overwrite<unsigned[64]>(item.get_group());
      unsigned id = item.get_local_id(0), sum = id;
      for (int round = 0; round < 2000; ++round) {
        tile[id] = sum;
        sycl::group_barrier(item.get_group());
        for (int i = 0; i < 64; ++i) sum = sum * 3 + tile[(id + i) & 63];
        sycl::group_barrier(item.get_group());
      }
      out[item.get_global_id(0)] = sum;
    }).wait();
  }
  unsigned sum = 0;
  for (int i = 0; i < kItems; ++i) sum = sum * 31 + out[i];
  std::printf("%u\n", sum);
}
