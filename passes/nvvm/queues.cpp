// Each warp keeps its own place in a queue. Nothing but mbarriers is shared.
#include "passes/gpu/roles.h"
#include "passes/nvvm/cta.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec::nvvm {

static Cursor cursorIn(Emitter &e, hlgpu::AllocOp queue, Cta::Variable which) {
  return Cursor(e, e.cta->variable(queue, which), queue.getSlots());
}

/// The slots of the queue that `op` takes one step in whenever it runs, if no other op takes such
/// steps. Otherwise 0.
static int64_t slotsOfSoleStep(Operation *op) {
  auto [queue, enabled] =
      llvm::TypeSwitch<Operation *, std::pair<Value, Value>>(op)
          .Case<hlgpu::PushOp, hlgpu::ReleaseOp>([](auto step) {
            return std::pair<Value, Value>(step.getBuffer(), step.getEnabled());
          })
          .Case([](hlgpu::PopOp pop) { return std::pair<Value, Value>(pop.getBuffer(), nullptr); })
          .Default([](Operation *) { return std::pair<Value, Value>(); });
  auto isRival = [&](Operation *user) { return user != op && user->getName() == op->getName(); };
  return queue && !enabled && llvm::none_of(queue.getUsers(), isRival)
             ? hlgpu::allocOf(queue).getSlots()
             : 0;
}

// Places that all move once in each iteration, through as many slots, are equal. They share a
// variable, which the last of them moves.
Cursor cursorOf(Emitter &e, Operation *op, Value queue) {
  using Variable = Cta::Variable;
  int64_t slots = slotsOfSoleStep(op);
  if (!slots || !op->getBlock()->getOps<hl::ContinueIfOp>().empty())
    return cursorIn(e, hlgpu::allocOf(queue),
                    isa<hlgpu::PushOp>(op)  ? Variable::Filled
                    : isa<hlgpu::PopOp>(op) ? Variable::Popped
                                            : Variable::Released);
  Operation *last = &op->getBlock()->back();
  while (slotsOfSoleStep(last) != slots)
    last = last->getPrevNode();
  return Cursor(e, e.cta->variable(last, Variable::Shared), slots, op == last);
}

// On a new mbarrier the phase before the first counts as complete, so the first round does not
// wait.
void appendWaitUntilFree(Emitter &e, Instruction &block, hlgpu::AllocOp queue, const Cursor &back) {
  if (llvm::any_of(queue->getUsers(), llvm::IsaPred<hlgpu::ReleaseOp>))
    appendWait(block, e.cta->freeBarrier(queue, back.slot),
               e.fold<arith::XOrIOp>(back.parity, e.i32(1)));
}

void emitOp(Emitter &e, hlgpu::ReserveOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor back = cursorIn(e, queue, Cta::Variable::Filled);
  Instruction block(e);
  appendWaitUntilFree(e, block << "{\n\t", queue, back);
  (block << "}").emit();
  e.define(op, {back.slot});
}

void emitOp(Emitter &e, hlgpu::PublishOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor back = cursorIn(e, queue, Cta::Variable::Filled);
  ElectedBlock block(e, nullptr);
  appendCommit(block, e.cta->fullBarrier(queue, back.slot));
  block.close();
  back.advance();
}

void emitOp(Emitter &e, hlgpu::PopOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor front = cursorOf(e, op, queue);
  Instruction block(e);
  appendWait(block, e.cta->fullBarrier(queue, front.slot), front.parity);
  block.emit();
  front.advance();
  e.define(op, {front.slot});
}

/// An arrival does not wait for the loads before it, and TMA would then overwrite what they are
/// about to read. A barrier does wait for them.
static bool needsFence(hlgpu::ReleaseOp release) {
  if (!hlgpu::isLoadedFrom(release.getBuffer()))
    return false;
  for (Operation *op = release->getPrevNode(); op; op = op->getPrevNode()) {
    auto earlier = dyn_cast<hlgpu::ReleaseOp>(op);
    if (isa<hlgpu::BarrierOp>(op) || (earlier && needsFence(earlier)))
      return false;
    if (op->getNumRegions() || (isa<hlgpu::ReadOp>(op) && op->getOperand(0) == release.getBuffer()))
      break;
  }
  return true;
}

void emitOp(Emitter &e, hlgpu::ReleaseOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor oldest = cursorOf(e, op, queue);
  Value enabled = op.getEnabled() ? e.scalar(op.getEnabled()) : nullptr;
  if (needsFence(op))
    fenceForAsyncAccess(e);
  ElectedBlock block(e, enabled);
  Value barrier = e.cta->freeBarrier(queue, oldest.slot);
  if (isInRole(op))
    appendCommit(block, barrier);
  else
    block << "@elected mbarrier.arrive.shared::cta.b64 _, [" << barrier << "];\n\t";
  block.close();
  oldest.advance(enabled);
}

} // namespace tilec::nvvm
