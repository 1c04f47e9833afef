#include "passes/gpu/lookahead.h"

#include "dialects/hl/access.h"
#include "dialects/hl/config.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec {

Operation *speculationPoint(Operation *load) {
  Operation *point = load;
  for (Operation *op = load; auto branch = dyn_cast<scf::IfOp>(op->getParentOp()); op = branch) {
    Slice slice(loopOf(load));
    slice.add(branch.getCondition());
    if (slice.obstacle())
      point = branch;
  }
  return point;
}

Slice lookaheadSlice(Operation *load) {
  Slice slice(loopOf(load));
  slice.addAddress(load);
  for (Operation *op = speculationPoint(load); auto branch = dyn_cast<scf::IfOp>(op->getParentOp());
       op = branch)
    slice.add(branch.getCondition());
  return slice;
}

static bool isWhileLoop(scf::ForOp loop) { return !loop.getOps<hl::ContinueIfOp>().empty(); }

std::optional<std::string> lookaheadObstacle(hl::Access load) {
  scf::ForOp loop = loopOf(load);
  if (isWhileLoop(loop))
    return "a while loop does not know whether there will be another iteration";
  if (!hl::isTunedLoop(loop))
    return "its loop comes from reduction_loops, and has no stages";
  if (hl::numStagesOf(loop) < 2)
    return "its loop has one stage";
  if (hl::isStoredIn(loop, load.getTensor()))
    return "its loop also writes its tensor";
  Slice slice = lookaheadSlice(load);
  if (std::optional<std::string> obstacle = slice.obstacle())
    return "its address depends on " + *obstacle;
  // The slice runs without its conditions, and even if the loop has no iteration.
  for (Operation *op : slice.getOps())
    if (auto inner = dyn_cast<scf::ForOp>(op);
        inner && (isWhileLoop(inner) || inner->getParentOp() != loop))
      return "its address depends on a loop that might not end if it ran ahead";
  auto isPushInside = [&](Operation *user) {
    return isa<hlgpu::PushOp>(user) && loopOf(user) && loop->isProperAncestor(loopOf(user));
  };
  if (auto push = dyn_cast<hlgpu::PushOp>(*load);
      push && llvm::any_of(push.getBuffer().getUsers(), isPushInside))
    return "it shares its queue with a load in an inner loop, which it must not overtake";
  return std::nullopt;
}

void hoistBefore(Operation *load, Operation *condition) {
  Slice slice(condition);
  slice.addAddress(load);
  OpBuilder b(condition);
  IRMapping mapping;
  slice.clone(b, mapping);
  load->moveBefore(condition);
  for (OpOperand &operand : load->getOpOperands())
    operand.set(mapping.lookupOrDefault(operand.get()));
}

void enableOnlyIf(OpBuilder &b, Operation *copy, Value condition) {
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(copy);
  llvm::TypeSwitch<Operation *>(copy).Case<hlgpu::CopyAsyncOp, hlgpu::PushOp>([&](auto typed) {
    if (Value enabled = typed.getEnabled())
      condition = arith::AndIOp::create(b, copy->getLoc(), enabled, condition);
    typed.getEnabledMutable().assign(condition);
  });
}

} // namespace tilec
