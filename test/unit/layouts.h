// Layouts as plain tables, worked out element by element, to check the algebra against.
#pragma once

#include "layout/layout.h"

#include <algorithm>
#include <random>

namespace tilec::layout {

/// For each thread, the position of each of its registers.
using Table = std::vector<std::vector<uint32_t>>;

/// The sum of the `steps` that the bits of `number` pick, without carries.
inline uint32_t walk(const std::vector<uint32_t> &steps, uint32_t number) {
  uint32_t position = 0;
  for (uint32_t step : steps) {
    position ^= number % 2 * step;
    number /= 2;
  }
  return position;
}

inline Table tableOf(const Layout &layout) {
  Table table(1U << layout.threads.size());
  for (uint32_t thread = 0; thread < table.size(); ++thread)
    for (uint32_t reg = 0; reg < layout.registerCount(); ++reg)
      table[thread].push_back(walk(layout.threads, thread) ^ layout.position(reg));
  return table;
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must come back on the next run.
inline std::mt19937 repeatableRandom() { return std::mt19937(1); }

/// Each thread bit gets a position bit of its own or, if there may be `copies`, sometimes none.
inline Layout randomLayout(std::mt19937 &random, int positionBits, int warpBits, bool copies) {
  std::vector<uint32_t> steps(copies ? 2 : 0);
  for (int bit = 0; bit < positionBits; ++bit)
    steps.push_back(1U << bit);
  steps.resize(std::max<size_t>(steps.size(), laneBits + warpBits));
  std::ranges::shuffle(steps, random);
  steps.resize(laneBits + warpBits);
  return {1U << positionBits, steps};
}

} // namespace tilec::layout
