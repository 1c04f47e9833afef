#include "dialects/hl/access.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_ASSUMEALIGNED
#include "passes/passes.h.inc"

static void assumeAlignedRows(Value tensor) {
  hl::TensorOp argument = hl::argumentOf(tensor);
  OperandRange strides = argument.getStrides();
  if (!strides.empty() && !argument.isStrided() && getConstantIntValue(strides.back()) != 1)
    return;
  std::optional<int64_t> length = getConstantIntValue(hl::sizesOf(tensor).back());
  if (!length)
    hl::sourceOf(tensor).setAlignedRows(true);

  // An assumption that can never hold, or not for a dense tensor, would only waste a variant.
  int64_t width = vectorBytes / hl::elementBytes(argument.getType().getElementType());
  auto canAlign = [&](Value value) { return getConstantIntValue(value).value_or(0) % width == 0; };
  if (!strides.empty() && length.value_or(0) % width == 0 &&
      llvm::all_of(strides.drop_back(), canAlign))
    argument.setAlignedStrides(true);
}

namespace {
struct AssumeAligned : impl::AssumeAlignedBase<AssumeAligned> {
  void runOnKernel() override {
    for (auto tensor : getOperation().getOps<hl::TensorOp>())
      tensor.setAlignedBase(true);
    for (auto grid : getOperation().getOps<hl::LoopOp>()) {
      int64_t small = 32 * hl::launchConfigOf(grid).getWarps();
      grid.walk([&](hl::Access access) {
        small = std::max(small, access.getTileType().getNumElements() / 64);
      });
      grid.walk([&](hl::Access access) {
        RankedTensorType tile = access.getTileType();
        if (hl::isContiguous(access) &&
            (tile.getNumElements() > small || hl::asksForTma(access).value_or(false)) &&
            tile.getShape().back() > 1)
          assumeAlignedRows(access.getTensor());
      });
    }
  }
};
} // namespace

} // namespace tilec
