#include "passes/gpu/lookahead.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_HOISTCOPIES
#include "passes/passes.h.inc"

/// Replaces the conditions between a copy and its loop with its `enabled` operand.
static void predicate(Operation *copy) {
  while (auto branch = dyn_cast<scf::IfOp>(copy->getParentOp())) {
    ImplicitLocOpBuilder b(copy->getLoc(), branch);
    Value condition = branch.getCondition();
    if (copy->getBlock() != branch.thenBlock())
      condition = arith::XOrIOp::create(b, condition, arith::ConstantIntOp::create(b, 1, 1));
    hoistBefore(copy, branch);
    enableOnlyIf(b, copy, condition);
  }
}

/// `cp.async` counts groups, so an iteration's copies are all started and waited for together.
static void group(scf::ForOp loop, ArrayRef<hlgpu::CopyAsyncOp> copies) {
  Slice slice(loop);
  for (hlgpu::CopyAsyncOp copy : copies)
    slice.addAddress(copy);
  auto b = OpBuilder::atBlockBegin(loop.getBody());
  IRMapping mapping;
  slice.clone(b, mapping);
  SmallVector<Value> buffers;
  for (hlgpu::CopyAsyncOp copy : copies)
    buffers.push_back(cast<hlgpu::CopyAsyncOp>(b.clone(*copy, mapping)).getBuffer());
  hlgpu::WaitOp::create(b, loop.getLoc(), buffers, 0);
  for (hlgpu::CopyAsyncOp copy : copies)
    copy.erase();
}

static void hoistCopies(hlgpu::RoleOp role) {
  SmallVector<Operation *> ownCopies;
  llvm::MapVector<scf::ForOp, SmallVector<hlgpu::CopyAsyncOp>> groups;
  bool copiesForOthers = false;
  role.walk([&](Operation *op) {
    if (auto push = dyn_cast<hlgpu::PushOp>(op)) {
      if (hlgpu::allocOf(push.getBuffer()).isConsumedBy(role) && loopOf(op) &&
          !lookaheadObstacle(push) && speculationPoint(op) == op)
        ownCopies.push_back(op);
    } else if (auto copy = dyn_cast<hlgpu::CopyAsyncOp>(op)) {
      if (hlgpu::allocOf(copy.getBuffer()).isQueue()) {
        copiesForOthers = true;
      } else if (loopOf(op)) {
        ownCopies.push_back(op);
        groups[loopOf(op)].push_back(copy);
      }
    }
  });
  llvm::for_each(ownCopies, predicate);
  for (auto &[loop, copies] : groups)
    group(loop, copies);
  // A thread must not exit while its copies are in flight.
  if (auto b = OpBuilder::atBlockEnd(role.getBody()); copiesForOthers)
    hlgpu::WaitOp::create(b, role.getLoc(), ValueRange(), 0);
  if (!ownCopies.empty())
    eraseUnneeded(role);
}

namespace {
struct HoistCopies : impl::HoistCopiesBase<HoistCopies> {
  void runOnKernel() override { getOperation().walk(hoistCopies); }
};
} // namespace

} // namespace tilec
