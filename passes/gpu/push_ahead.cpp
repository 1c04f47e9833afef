// With three slots, a loop that pushes, pops and releases becomes
//
//   push iterations 0 and 1
//   for i: push iteration i + 2; pop; ...; release
//
// The push waits for the release of iteration i - 1. Where that comes only in iteration i, so does
// the push.
#include "passes/gpu/ahead.h"
#include "passes/gpu/roles.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_PUSHAHEAD
#include "passes/passes.h.inc"

static void pushAhead(scf::ForOp loop, ArrayRef<Operation *> pushes, int64_t slots, bool lags) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value ahead = openPrologue(b, slots - 1, [&](Value iterations) {
    cloneAhead(b, loop, pushes, loop.getLowerBound(), iterations);
  });
  b.setInsertionPoint(lags ? loop.getBody()->getTerminator() : &loop.getBody()->front());
  cloneAhead(b, loop, pushes, loop.getInductionVar(), ahead);
  for (Operation *push : pushes)
    push->erase();
}

/// A queue's memory is set aside from the start, so a push outside loops need not wait for any.
static void pushBeforeLoops(hlgpu::LaunchOp launch, scf::ForOp first) {
  for (auto push : llvm::to_vector(launch.getOps<hlgpu::PushOp>())) {
    if (push->isBeforeInBlock(first) ||
        llvm::count_if(push.getBuffer().getUsers(), llvm::IsaPred<hlgpu::PushOp>) > 1)
      continue;
    auto isLater = [&](Value value) {
      Operation *source = value.getDefiningOp();
      return source && source->getBlock() == launch.getBody() && !source->isBeforeInBlock(first);
    };
    if (std::optional<SmallVector<Operation *>> slice = scalarSlice(push.getOperation(), isLater)) {
      for (Operation *op : *slice)
        op->moveBefore(first);
      push->moveBefore(first);
    }
  }
}

namespace {
struct PushAhead : impl::PushAheadBase<PushAhead> {
  void runOnKernel() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops) {
      std::map<std::pair<int64_t, bool>, SmallVector<Operation *>> groups;
      for (auto push : loop.getOps<hlgpu::PushOp>()) {
        auto isLate = [&](hlgpu::ReleaseOp release) {
          return release.getBuffer() == push.getBuffer() && release.getEnabled();
        };
        int64_t slots = hlgpu::allocOf(push.getBuffer()).getSlots();
        // It must not overtake the pushes of a loop inside this one.
        bool isSharedInside = llvm::any_of(push.getBuffer().getUsers(), [&](Operation *user) {
          return loop->isProperAncestor(user->getParentOp()) && isa<hlgpu::PushOp>(user);
        });
        if (slots > 1 && !isInRole(loop) && !isSharedInside &&
            addressSlice(loop, push.getOperation()))
          groups[{slots, llvm::any_of(loop.getOps<hlgpu::ReleaseOp>(), isLate)}].push_back(push);
      }
      for (auto &[how, pushes] : groups)
        pushAhead(loop, pushes, how.first, how.second);
    }
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      auto first = llvm::find_if(loops, [&](scf::ForOp loop) {
        return loop->getParentOp() == launch && hl::isTunedLoop(loop);
      });
      if (first != loops.end())
        pushBeforeLoops(launch, *first);
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
