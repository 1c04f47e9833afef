#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

using layout::Layout;

std::vector<uint32_t> TensorCoreEngine::accumulatorLanes(const MmaShape &shape) {
  uint32_t m = shape.m, n = shape.n;
  return {along(2, n, 1), along(4, n, 1), along(1, m, n), along(2, m, n), along(4, m, n)};
}

Layout TensorCoreEngine::lhs(const MmaShape &shape, const Layout &acc) const {
  Layout operand = MmaEngine::lhs(shape, acc);
  operand.threads[0] = shape.operands.elementsIn(4);
  operand.threads[1] = shape.operands.elementsIn(8);
  return operand;
}

Layout TensorCoreEngine::rhs(const MmaShape &shape, const Layout &acc) const {
  Layout operand = MmaEngine::rhs(shape, acc);
  uint32_t n = shape.n, run = shape.operands.elementsIn(4);
  std::ranges::copy(std::initializer_list<uint32_t>{run * n, 2 * run * n, along(1, n, 1),
                                                    along(2, n, 1), along(4, n, 1)},
                    operand.threads.begin());
  return operand;
}

/// The four warps of a group are where the instruction wants them. Further groups split the rows,
/// and then the columns.
Layout WarpgroupEngine::accumulator(const MmaShape &shape, int warps, bool) const {
  // Fewer would make a warpgroup's part of a row in shared memory too short for any swizzle.
  constexpr uint32_t leastGroupColumns = 16;
  uint32_t quarter = rowsAtOnce(shape) / 4 * shape.n;
  Layout acc{shape.m * shape.n, accumulatorLanes(shape)};
  acc.threads.insert(acc.threads.end(), {quarter, 2 * quarter});
  uint32_t columns = shape.n;
  for (int split = 4; split < warps; split *= 2) {
    if (uint32_t rows = acc.registerMask() & -(16 * shape.n))
      acc.threads.push_back(std::bit_floor(rows));
    else
      acc.threads.push_back(columns > leastGroupColumns ? columns /= 2 : 0);
  }
  return acc;
}

bool WarpgroupEngine::acceptsAccumulator(const MmaShape &shape, const Layout &acc) const {
  return acc.warps().size() >= 2 &&
         acc == accumulator(shape, 1 << acc.warps().size(), /*rowsFirst=*/true);
}

} // namespace tilec
