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

/// Fewer would make a warpgroup's part of a row in shared memory too short for any swizzle.
constexpr uint32_t leastGroupColumns = 16;

/// The four warps of a group are where the instruction wants them. Further groups split the rows,
/// and then the columns.
static Layout nativeAccumulator(const MmaShape &shape, int warps) {
  uint32_t quarter = shape.rowsAtOnce() / 4 * shape.n;
  Layout layout{shape.m * shape.n, accumulatorLanes(shape.m, shape.n)};
  layout.threads.insert(layout.threads.end(), {quarter, 2 * quarter});
  uint32_t columns = shape.n;
  for (int split = 4; split < warps; split *= 2) {
    if (uint32_t rows = layout.registerMask() & -(16 * shape.n))
      layout.threads.push_back(std::bit_floor(rows));
    else
      layout.threads.push_back(columns > leastGroupColumns ? columns /= 2 : 0);
  }
  return layout;
}

uint32_t MmaShape::columnsAtOnce(const Layout &acc) const {
  uint32_t ends = n | 256 | (unit == MmaUnit::Wgmma ? acc.warpMask() : 0);
  return ends & -ends;
}

Layout MmaShape::accumulator(int warps, bool rowsFirst) const {
  if (isNative())
    return nativeAccumulator(*this, warps);
  if (unit == MmaUnit::Fma)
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
  if (isNative())
    return acc.warps().size() >= 2 && acc == nativeAccumulator(*this, 1 << acc.warps().size());
  uint32_t inRegisters = along(1, n, 1) | along(8, m, n);
  return unit == MmaUnit::Fma || (std::ranges::equal(acc.lanes(), accumulatorLanes(m, n)) &&
                                  !(acc.warpMask() & inRegisters));
}

Layout MmaShape::lhs(const Layout &acc) const {
  Layout layout{m * k, acc.threads};
  for (uint32_t &step : layout.threads)
    step = step / n * k;
  if (unit != MmaUnit::Fma) {
    layout.threads[0] = 4 / elementBytes;
    layout.threads[1] = 8 / elementBytes;
  }
  return layout;
}

Layout MmaShape::rhs(const Layout &acc) const {
  Layout layout{k * n, acc.threads};
  for (uint32_t &step : layout.threads)
    step %= n;
  if (unit != MmaUnit::Fma)
    std::ranges::copy(std::initializer_list<uint32_t>{4 / elementBytes * n, 8 / elementBytes * n,
                                                      along(1, n, 1), along(2, n, 1),
                                                      along(4, n, 1)},
                      layout.threads.begin());
  return layout;
}

} // namespace tilec::layout
