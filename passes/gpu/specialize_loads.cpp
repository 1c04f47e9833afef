#include "passes/gpu/engines.h"
#include "passes/gpu/roles.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SPECIALIZELOADS
#include "passes/passes.h.inc"

/// Adds one warp, or a whole warpgroup if the registers that it then gives away are a gain. Says
/// why not if there is no room for either.
static std::optional<std::string> addRoleWarps(hlgpu::LaunchOp launch, const Target &target) {
  if (launch.getWarps() == 32)
    return "32 warps leave no room for another";
  auto registersWith = [&](int64_t warps) {
    launch.setRoleWarps(warps);
    return launch.getRegisterBudget().rest;
  };
  bool isGroup =
      target.hasSetmaxnreg && launch.getWarps() >= 4 && registersWith(4) > registersWith(1);
  int64_t granted = registersWith(isGroup ? 4 : 1);
  WalkResult starved = launch.walk([&](hlgpu::MmaOp mma) {
    return leastRegisters(mma.getEngine(), mma.getType(), launch) > granted
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  if (!starved.wasInterrupted())
    return std::nullopt;
  launch.removeRoleWarpsAttr();
  return "wgmma needs the registers that another warp would take";
}

static void specialize(hlgpu::LaunchOp launch, const Target &target) {
  bool hasAsyncMma = false;
  launch.walk([&](hlgpu::MmaOp mma) { hasAsyncMma |= mma.getMmaShape().isAsync(); });
  // A queue has one producer, so its pushes all move or all stay.
  SmallVector<Operation *> moved;
  for (auto queue : launch.getOps<hlgpu::AllocOp>()) {
    auto pushes = llvm::filter_to_vector(queue->getUsers(), llvm::IsaPred<hlgpu::PushOp>);
    auto isWanted = [&](Operation *push) {
      return push->getParentOp() != launch &&
             flagAround(push, warpSpecialize).value_or(hasAsyncMma);
    };
    if (llvm::any_of(pushes, isWanted) && canRunInRole(pushes))
      llvm::append_range(moved, pushes);
  }

  std::optional<std::string> obstacle = moved.empty() ? std::nullopt : addRoleWarps(launch, target);
  launch.walk(
      [&](scf::ForOp loop) {
        bool hasPush = llvm::any_of(moved, [&](Operation *push) { return loop->isAncestor(push); });
        if (flagOf(loop, warpSpecialize).value_or(false) && (obstacle || !hasPush))
          emitRemark(loop.getLoc())
              << "this loop is not warp specialised: "
              << obstacle.value_or(
                     "it has no load by tensor descriptor whose address can be worked out "
                     "apart from its results");
      });
  if (moved.empty() || obstacle)
    return;
  cloneIntoRole(moved);
  for (Operation *push : moved)
    push->erase();
}

namespace {
struct SpecializeLoads : impl::SpecializeLoadsBase<SpecializeLoads> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      specialize(launch, getTarget());
  }
};
} // namespace

} // namespace tilec
