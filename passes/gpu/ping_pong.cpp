// Warpgroups that run the same code stay in step: all use the tensor cores while the other units
// idle, and then all do arithmetic while the tensor cores idle. Letting only half of them do that
// arithmetic at a time puts the two halves out of step, as in FlashAttention-3.
#include "passes/gpu/mma_cycles.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

namespace tilec {

#define GEN_PASS_DEF_PINGPONG
#include "passes/passes.h.inc"

/// Whether half of the warps can go from one MMA to the next alone. A half that waited on the way
/// for the other would be waited for in turn.
static bool needsNoOtherWarp(hlgpu::MmaOp first, hlgpu::MmaOp next) {
  return llvm::none_of(opsBetween(first, next), [](Operation *op) {
    return op->getNumRegions() || isa<hlgpu::BarrierOp, hlgpu::PushOp, hlgpu::ReserveOp>(op);
  });
}

/// Says whether it has found a long stretch of arithmetic in the loop.
static bool takeTurns(scf::ForOp loop, int64_t barrier) {
  auto mmas = llvm::filter_to_vector(loop.getOps<hlgpu::MmaOp>(), isWgmma);
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto surround = [&](hlgpu::MmaOp mma, Operation *first, Operation *last) {
    giveReason(mma,
               "the two halves of the warps take turns between it and the arithmetic (ping-pong)");
    b.setInsertionPoint(first);
    hlgpu::PingPongWaitOp::create(b, barrier, nullptr);
    b.setInsertionPointAfter(last);
    hlgpu::PingPongArriveOp::create(b, barrier, nullptr);
    return true;
  };
  if (mmas.size() < 2)
    return false;
  // Next to the MMAs, ptxas cannot move the work across the barriers.
  for (auto [first, next] : llvm::zip(mmas, llvm::drop_begin(mmas)))
    if (isWorthOverlapping(first, next) && needsNoOtherWarp(first, next))
      return surround(first, first->getNextNode(), next);
  // Where the MMAs come together and the arithmetic after them, the turn is at starting the MMAs.
  // On an H100 that made attention 5 to 13% faster than no turns, and 1 to 7% faster than turns at
  // the arithmetic.
  if (!isWorthOverlapping(mmas.back(), mmas.front()) ||
      !needsNoOtherWarp(mmas.front(), mmas.back()))
    return false;
  return surround(mmas.front(), mmas.front(), mmas.back());
}

/// Says whether it has used `barrier` and the one after it.
static bool pingPong(hlgpu::RoleOp role, int64_t barrier) {
  if (role.getWarps() / 2 < MmaEngine::wgmma().minimum().warps)
    return false;
  ImplicitLocOpBuilder b(role.getLoc(), role);
  bool alternates = false;
  role.walk([&](scf::ForOp loop) { alternates |= takeTurns(loop, barrier); });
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
