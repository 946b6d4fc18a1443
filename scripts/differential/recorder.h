// The host's half of kernel.h. Each kernel runs on several inputs, each time in a process of its own. A run that
// does something undefined, or does not end, dies before it prints anything, and so is not judged.
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

namespace recorder {

constexpr int kInputs = 8;
constexpr int kMostSteps = 20000;
constexpr int kLongestLine = 64;

inline char output[kMostSteps * kLongestLine];
inline int steps, cycle;

inline void step() {
  if (++steps == kMostSteps) _exit(1);
}

struct Memory {
  int line;
  long start, bytes;
};
inline Memory memories[8];
inline int memory_count;

// The numbers are those of the memory's attributes. `max_replicates` is 0 for no limit.
inline void watch(int line, const volatile void *start, long bytes, int banks, int width, int bank_bit, int pump,
                  bool is_simple, int max_replicates, bool is_volatile) {
  memories[memory_count++] = {line, long(start), bytes};
  printf("memory %d %d %d %d %d %d %d %d\n", line, banks, width, bank_bit, pump, is_simple, max_replicates,
         is_volatile);
}

template <class T> T *access(const char *direction, int line, T *place, int offset, int bytes) {
  step();
  for (Memory memory : memories) {
    long address = long(place) + offset - memory.start;
    if (address < 0 || address + bytes > memory.bytes) continue;
    printf("%s %d %d %d %ld %d\n", direction, line, memory.line, cycle, address, bytes);
    return place;
  }
  _exit(1);
}

// One run of a loop. It starts a cycle every `copies` trips, or never if that is 0, for a fully unrolled loop.
// What follows a rolled loop is a cycle of its own.
struct Loop {
  int line, copies;
  int test_line = line, trips = 0, trip_cycle = 0;
  bool has_failed_test = false;

  bool test(int at, bool holds) {
    test_line = at;
    has_failed_test = !holds;
    return holds;
  }

  void trip() {
    step();
    if (copies && trips % copies == 0) cycle++;
    trips++;
    trip_cycle = cycle;
  }

  ~Loop() {
    step();
    if (copies && trips && !has_failed_test) printf("left %d %d\n", trip_cycle, cycle);
    if (copies) cycle++;
    printf("loop %d %d %d %d\n", line, test_line, trips, has_failed_test);
  }
};

// Wide numbers spread the accesses over many words; narrow ones make comparisons and cases hold.
inline int input_value(int input) {
  const int wide = mrand48();
  switch (input % 4) {
  case 0: return wide;
  case 1: return wide >> 23;
  case 2: return wide >> 8 & 7;
  default: return wide & 256 ? wide >> 9 : wide >> 29;
  }
}

inline bool record(const char *name, void (*run)(int *io, int n)) {
  for (int input = 0; input < kInputs; input++) {
    const pid_t child = fork();
    if (child < 0) abort();
    if (child > 0) {
      waitpid(child, nullptr, 0);
      continue;
    }
    signal(SIGILL, _exit);  // The sanitiser's trap.
    setvbuf(stdout, output, _IOFBF, sizeof output);
    srand48(input);
    int io[64];
    for (int &value : io) value = input_value(input);
    printf("run %s\n", name);
    run(io, 3 + input);
    fflush(stdout);
    _exit(0);
  }
  return true;
}

}  // namespace recorder

// The kernels have run by now, as their `KERNEL` lines were initialised.
int main() {}
