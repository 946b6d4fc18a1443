#include "filters.hpp"

#include <iostream>

int main() {
  Block block = {3, 1, 4, 1, 5, 1, 2, 5};
  histogram(block);
  reverse(block);
  for (int count : block) std::cout << count;
  std::cout << '\n';
}
