#pragma once

#include <array>

using Block = std::array<int, 8>;

void reverse(Block &block);

// Replaces the block by how often each of 0 to 7 occurs in it.
void histogram(Block &block);
