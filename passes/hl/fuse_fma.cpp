#include "passes/passes.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec {

#define GEN_PASS_DEF_FUSEFMA
#include "passes/passes.h.inc"

static void fuse(Operation *sum) {
  for (unsigned side : {1, 0}) {
    auto product = sum->getOperand(side).getDefiningOp<arith::MulFOp>();
    if (!product || !product->hasOneUse())
      continue;
    ImplicitLocOpBuilder b(sum->getLoc(), sum);
    Value factor = product.getLhs(), term = sum->getOperand(1 - side);
    if (Value &negated = side ? factor : term; isa<arith::SubFOp>(sum))
      negated = arith::NegFOp::create(b, negated);
    sum->replaceAllUsesWith(math::FmaOp::create(b, factor, product.getRhs(), term));
    sum->erase();
    return product.erase();
  }
}

namespace {
struct FuseFma : impl::FuseFmaBase<FuseFma> {
  void runOnKernel() override {
    getOperation().walk([](Operation *op) {
      if (isa<arith::AddFOp, arith::SubFOp>(op) && getElementTypeOrSelf(op->getResult(0)).isF32())
        fuse(op);
    });
  }
};
} // namespace

} // namespace tilec
