#include "passes/analysis/facts.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_FOLDBOUNDS
#include "passes/passes.h.inc"

/// The operand that a minimum or maximum always picks, if there is one.
static Value decidedOperand(Operation *op, Facts &facts) {
  if (!isa_and_nonnull<arith::MinSIOp, arith::MaxSIOp>(op))
    return nullptr;
  Value low = op->getOperand(0), high = op->getOperand(1);
  if (facts.max(low) > facts.min(high))
    std::swap(low, high);
  if (facts.max(low) > facts.min(high))
    return nullptr;
  return isa<arith::MinSIOp>(op) ? low : high;
}

namespace {
struct FoldBounds : impl::FoldBoundsBase<FoldBounds> {
  void runOnKernel() override {
    Facts facts;
    OpBuilder builder(&getContext());
    auto fold = [&](Value value) {
      if (!value.getType().isSignlessInteger() || value.getDefiningOp<arith::ConstantOp>())
        return;
      builder.setInsertionPointAfterValue(value);
      if (auto launch = dyn_cast<hlgpu::LaunchOp>(builder.getBlock()->getParentOp()))
        builder.setInsertionPoint(launch);
      if (facts.min(value) == facts.max(value))
        value.replaceAllUsesWith(arith::ConstantIntOp::create(builder, value.getLoc(),
                                                              value.getType(), facts.min(value)));
      else if (Value operand = decidedOperand(value.getDefiningOp(), facts))
        value.replaceAllUsesWith(operand);
    };
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      llvm::for_each(op->getResults(), fold);
      for (Region &region : op->getRegions())
        llvm::for_each(region.getArguments(), fold);
    });
  }
};
} // namespace

} // namespace tilec
