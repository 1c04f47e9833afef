// Two warpgroups that run the same code stay in step: both multiply while the other units idle, and
// then both take exponentials while the tensor cores do. Taking turns at the second puts them out
// of step.
#include "passes/gpu/engines.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_ALTERNATEWARPGROUPS
#include "passes/passes.h.inc"

/// The next product, if the work up to it is long and can be done by one warpgroup alone.
static Operation *endOfTurn(hlgpu::MmaOp first) {
  bool isLong = false;
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    if (isWgmma(op))
      return isLong ? op : nullptr;
    // A warpgroup that waited here for the other would be waited for in turn.
    if (op->getNumRegions() || isa<hlgpu::BarrierOp, hlgpu::PushOp>(op))
      return nullptr;
    isLong |= isa<math::ExpOp, math::Exp2Op, math::TanhOp>(op) &&
              op->getResult(0).getType() == first.getType();
  }
  return nullptr;
}

static void alternate(hlgpu::LaunchOp launch) {
  ImplicitLocOpBuilder b(launch.getLoc(), launch);
  bool takesTurns = false;
  launch.walk([&](scf::ForOp loop) {
    auto products = llvm::make_filter_range(loop.getOps<hlgpu::MmaOp>(), isWgmma);
    for (hlgpu::MmaOp first : products) {
      if (Operation *next = endOfTurn(first)) {
        // Next to the products, ptxas cannot move the work across them.
        b.setInsertionPointAfter(first);
        hlgpu::TakeTurnOp::create(b, nullptr);
        b.setInsertionPointAfter(next);
        hlgpu::PassTurnOp::create(b, nullptr);
        takesTurns = true;
        break;
      }
    }
  });
  if (!takesTurns)
    return;
  b.setInsertionPointToStart(launch.getBody());
  hlgpu::PassTurnOp::create(b, b.getI64IntegerAttr(1));
  b.setInsertionPointToEnd(launch.getBody());
  hlgpu::TakeTurnOp::create(b, b.getI64IntegerAttr(0));
}

namespace {
struct AlternateWarpgroups : impl::AlternateWarpgroupsBase<AlternateWarpgroups> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      if (launch.getWarps() == 8)
        alternate(launch);
  }
};
} // namespace

} // namespace tilec
