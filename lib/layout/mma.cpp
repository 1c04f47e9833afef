#include "layout/mma.h"

#include <algorithm>

namespace tilec::layout {

/// `distance` along an axis, as a step in the tile; 0 if the axis is too short for it.
static uint32_t along(uint32_t distance, uint32_t size, uint32_t stride) {
  return distance < size ? distance * stride : 0;
}

static std::vector<uint32_t> accumulatorLanes(uint32_t m, uint32_t n) {
  return {along(2, n, 1), along(4, n, 1), along(1, m, n), along(2, m, n), along(4, m, n)};
}

Layout MmaShape::accumulator(int warps, bool rowsFirst) const {
  if (!tensorCores)
    return Layout::blocked(m * n, std::clamp(m * n / (32 * warps), 1U, 4U), warps);

  Layout layout{m * n, accumulatorLanes(m, n)};
  uint32_t rows = m, columns = n;
  for (int split = 1; split < warps; split *= 2) {
    if (rows > 16 && (rowsFirst || rows >= columns || columns <= 8))
      layout.threads.push_back((rows /= 2) * n);
    else
      layout.threads.push_back(columns > 8 ? columns /= 2 : 0);
  }
  return layout;
}

bool MmaShape::acceptsAccumulator(const Layout &acc) const {
  uint32_t inRegisters = along(1, n, 1) | along(8, m, n);
  return !tensorCores || (std::ranges::equal(acc.lanes(), accumulatorLanes(m, n)) &&
                          !(acc.warpMask() & inRegisters));
}

Layout MmaShape::lhs(const Layout &acc) const {
  Layout layout{m * k, acc.threads};
  for (uint32_t &step : layout.threads)
    step = step / n * k;
  if (tensorCores) {
    layout.threads[0] = 4 / elementBytes;
    layout.threads[1] = 8 / elementBytes;
  }
  return layout;
}

Layout MmaShape::rhs(const Layout &acc) const {
  Layout layout{k * n, acc.threads};
  for (uint32_t &step : layout.threads)
    step %= n;
  if (tensorCores)
    std::ranges::copy(std::initializer_list<uint32_t>{4 / elementBytes * n, 8 / elementBytes * n,
                                                      along(1, n, 1), along(2, n, 1),
                                                      along(4, n, 1)},
                      layout.threads.begin());
  return layout;
}

} // namespace tilec::layout
