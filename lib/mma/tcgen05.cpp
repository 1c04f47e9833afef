// Blackwell's `tcgen05.mma`, which accumulates in tensor memory. Its layouts are those in which
// warps move an accumulator there and back.
#include "mma/tensor_cores.h"

#include <algorithm>

namespace tilec {

namespace {

class Tcgen05 : public WarpgroupEngine {
  bool accumulatesInTensorMemory() const override { return true; }
  Minimum minimum() const override { return {.rows = 64, .columns = 16, .warps = 4}; }

  uint32_t rowsAtOnce(const MmaShape &shape) const override { return shape.m >= 128 ? 128 : 64; }
  uint32_t columnsAtOnce(const MmaShape &shape, const Layout &) const override {
    return std::min(shape.n, widestInstruction);
  }
};

} // namespace

const MmaEngine &MmaEngine::tcgen05() {
  static const Tcgen05 engine;
  return engine;
}

} // namespace tilec
