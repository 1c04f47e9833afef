// `mma.sync`, in which each warp multiplies fragments that it holds in registers.
#include "mma/sync.h"

#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

namespace {

class Sync : public TensorCoreEngine {
  int64_t rate(MmaFormat format) const override { return format.elementsIn(2048); }
  bool takesScales(uint32_t) const override { return true; }
  uint32_t rowsAtOnce(const MmaShape &) const override { return 16; }
  uint32_t columnsAtOnce(const MmaShape &, const Layout &) const override { return 8; }

  Layout accumulator(const MmaShape &shape, int warps, bool rowsFirst) const override {
    Layout acc{shape.batch * shape.m * shape.n, accumulatorLanes(shape)};
    uint32_t batch = shape.batch, rows = shape.m, columns = shape.n;
    for (int split = 1; split < warps; split *= 2) {
      // Warps that have matrices of their own share no operand.
      if (batch > 1)
        acc.threads.push_back((batch /= 2) * shape.m * shape.n);
      else if (rows > 16 && (rowsFirst || rows >= columns || columns <= 8))
        acc.threads.push_back((rows /= 2) * shape.n);
      else
        acc.threads.push_back(columns > 8 ? columns /= 2 : 0);
    }
    return acc;
  }

  bool acceptsAccumulator(const MmaShape &shape, const Layout &acc) const override {
    uint32_t inRegisters = along(1, shape.n, 1) | along(8, shape.m, shape.n);
    return std::ranges::equal(acc.lanes(), accumulatorLanes(shape)) &&
           !(acc.warpMask() & inRegisters);
  }
};

} // namespace

const MmaEngine &MmaEngine::sync() {
  static const Sync engine;
  return engine;
}

layout::Layout syncLhsScales(MmaShape shape, uint32_t count, const layout::Layout &acc) {
  shape.k = count;
  layout::Layout scales = shape.lhs(acc);
  scales.threads[0] = shape.m > 8 ? 8 * count : 0;
  scales.threads[1] = 0;
  return scales;
}

layout::Layout syncRhsScales(MmaShape shape, uint32_t count, const layout::Layout &acc) {
  shape.k = count;
  layout::Layout scales = shape.rhs(acc);
  scales.threads[0] = scales.threads[1] = 0;
  return scales;
}

} // namespace tilec
