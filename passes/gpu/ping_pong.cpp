// Warpgroups that run the same code stay in step: all use the tensor cores while the other units
// idle, and then all do arithmetic while the tensor cores idle. Letting only half of them do that
// arithmetic at a time puts the two halves out of step, as in FlashAttention-3.
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

namespace tilec {

#define GEN_PASS_DEF_PINGPONG
#include "passes/passes.h.inc"

/// The cycles for which `op` occupies a multiprocessor's special function units, of which it
/// has 16. Other arithmetic is eight times as fast, and is easily hidden by the warps drifting
/// apart.
static int64_t specialFunctionCycles(Operation *op) {
  bool isSpecial = isa<math::MathDialect>(op->getDialect()) ? !isa<math::FmaOp, math::AbsFOp>(op)
                                                            : isa<arith::DivFOp>(op);
  return isSpecial && hl::isTile(op->getResult(0))
             ? hl::tileTypeOf(op->getResult(0)).getNumElements() / 16
             : 0;
}

static int64_t tensorCoreCycles(hlgpu::MmaOp mma) {
  MmaShape shape = mma.getMmaShape();
  return int64_t{shape.m} * shape.n * (mma.getDepth() - mma.getStart()) * mma.getLhs().size() /
         shape.engine.rate(shape.operands);
}

/// The next MMA, if the work up to it is long beside the two, and half of the warps can do it
/// alone.
static Operation *endOfLongStretch(hlgpu::MmaOp first) {
  // Attention has a quarter at a head size of 256, and more at smaller ones.
  constexpr int64_t leastShare = 8;
  int64_t cycles = 0;
  for (Operation *op = first->getNextNode(); op; op = op->getNextNode()) {
    if (isWgmma(op)) {
      int64_t mmaCycles = tensorCoreCycles(first) + tensorCoreCycles(cast<hlgpu::MmaOp>(op));
      return cycles && cycles * leastShare >= mmaCycles ? op : nullptr;
    }
    // A half that waited here for the other would be waited for in turn.
    if (op->getNumRegions() || isa<hlgpu::BarrierOp, hlgpu::PushOp, hlgpu::ReserveOp>(op))
      return nullptr;
    cycles += specialFunctionCycles(op);
  }
  return nullptr;
}

/// Says whether it has used `barrier` and the one after it.
static bool pingPong(hlgpu::RoleOp role, int64_t barrier) {
  if (role.getWarps() / 2 < MmaEngine::wgmma().minimum().warps)
    return false;
  ImplicitLocOpBuilder b(role.getLoc(), role);
  bool alternates = false;
  role.walk([&](scf::ForOp loop) {
    for (hlgpu::MmaOp first : llvm::make_filter_range(loop.getOps<hlgpu::MmaOp>(), isWgmma)) {
      Operation *next = endOfLongStretch(first);
      if (!next)
        continue;
      giveReason(first, "the two halves of the warps take turns at the arithmetic that follows it "
                        "(ping-pong)");
      // Next to the MMAs, ptxas cannot move the work across them.
      b.setInsertionPointAfter(first);
      hlgpu::PingPongWaitOp::create(b, barrier, nullptr);
      b.setInsertionPointAfter(next);
      hlgpu::PingPongArriveOp::create(b, barrier, nullptr);
      alternates = true;
      break;
    }
  });
  if (alternates) {
    b.setInsertionPointToStart(role.getBody());
    hlgpu::PingPongArriveOp::create(b, barrier, b.getI64IntegerAttr(1));
    b.setInsertionPointToEnd(role.getBody());
    hlgpu::PingPongWaitOp::create(b, barrier, b.getI64IntegerAttr(0));
  }
  return alternates;
}

namespace {
struct PingPong : impl::PingPongBase<PingPong> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      int64_t barrier = 0;
      for (auto role : launch.getOps<hlgpu::RoleOp>())
        barrier = std::max<int64_t>(barrier, role.getBarrier().value_or(0) + 1);
      for (auto role : launch.getOps<hlgpu::RoleOp>())
        if (barrier + 1 < hlgpu::namedBarriers && pingPong(role, barrier))
          barrier += 2;
    }
  }
};
} // namespace

} // namespace tilec
