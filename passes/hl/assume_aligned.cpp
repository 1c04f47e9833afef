#include "dialects/hl/access.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_ASSUMEALIGNED
#include "passes/passes.h.inc"

namespace {
struct AssumeAligned : impl::AssumeAlignedBase<AssumeAligned> {
  void runOnOperation() override {
    for (auto tensor : getOperation().getOps<hl::TensorOp>())
      tensor.setAlignedBase(true);
    for (auto grid : getOperation().getOps<hl::LoopOp>()) {
      int64_t threads = 32 * integerAttr(grid, attr::warps, 4);
      grid.walk([&](hl::Access access) {
        RankedTensorType tile = access.getTileType();
        if (hl::isContiguous(access) && tile.getNumElements() > threads &&
            tile.getShape().back() > 1 &&
            !getConstantIntValue(hl::sizesOf(access.getTensor()).back()))
          access.getTensor().getDefiningOp<hl::TensorSource>().setAlignedRows(true);
      });
    }
  }
};
} // namespace

} // namespace tilec
