// Each warp keeps its own place in a queue. Nothing but mbarriers is shared.
#include "passes/nvvm/cta.h"

namespace tilec::nvvm {

static Cursor cursorIn(Emitter &e, hlgpu::AllocOp queue, Cta::Variable which) {
  return Cursor(e, e.cta->variable(queue, which), queue.getSlots());
}

/// The slots of the queue that `op` takes one step in whenever it runs, if no other op takes such
/// steps. Otherwise 0.
static int64_t slotsOfSoleStep(Operation *op) {
  auto push = dyn_cast<hlgpu::PushOp>(op);
  auto release = dyn_cast<hlgpu::ReleaseOp>(op);
  if (!isa<hlgpu::PushOp, hlgpu::PopOp, hlgpu::ReleaseOp>(op) || (push && push.getEnabled()) ||
      (release && release.getEnabled()))
    return 0;
  auto isRival = [&](Operation *user) {
    return user != op && user->getName() == op->getName() &&
           hlgpu::roleOf(user) == hlgpu::roleOf(op);
  };
  hlgpu::AllocOp queue = hlgpu::allocOf(cast<hlgpu::QueueStep>(op).getBuffer());
  return llvm::any_of(queue->getUsers(), isRival) ? 0 : queue.getSlots();
}

// Cursors that each take one step whenever their block runs, round rings of the same size, always
// have the same value. So they share one variable, which the last of them advances.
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

// The first round does not wait: on a new mbarrier, the phase before the first counts as complete.
void appendWaitUntilFree(Emitter &e, Instruction &block, hlgpu::AllocOp queue, const Cursor &back) {
  if (llvm::any_of(queue->getUsers(), llvm::IsaPred<hlgpu::ReleaseOp>))
    appendWait(block, e.cta->freeBarrier(queue, back.slot),
               e.fold<arith::XOrIOp>(back.parity, e.i32(1)));
}

// The slots before the cursor have been filled in this round, and the others in the last.
void awaitReleases(Emitter &e, hlgpu::AllocOp queue) {
  Operation *push = *llvm::find_if(queue->getUsers(), llvm::IsaPred<hlgpu::PushOp>);
  Cursor back = cursorOf(e, push, queue);
  ElectedBlock block(e, e.cta->leads());
  for (int64_t slot : llvm::seq<int64_t>(queue.getSlots())) {
    Value isOlder = e.fold<arith::CmpIOp>(arith::CmpIPredicate::uge, e.i32(slot), back.slot);
    appendWait(
        block, e.cta->freeBarrier(queue, e.i32(slot)),
        e.fold<arith::XOrIOp>(back.parity, e.fold<arith::ExtUIOp>(e.b.getI32Type(), isOlder)));
  }
  block.close();
}

void emitOp(Emitter &e, hlgpu::ReserveOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor back = cursorIn(e, queue, Cta::Variable::Filled);
  Instruction block(e);
  appendWaitUntilFree(e, block << "{\n\t", queue, back);
  (block << "}").emit();
  e.define(op, {back.slot});
}

/// Arrives on `barrier` once that work has finished: each thread for its copies, or else the warp.
static void signal(Emitter &e, hlgpu::AllocOp queue, Value barrier, hlgpu::Completion after,
                   Value enabled) {
  if (after == hlgpu::Completion::Copies) {
    (Instruction(e) << "cp.async.mbarrier.arrive.noinc.shared::cta.b64 [" << barrier << "]").emit();
    return;
  }
  ElectedBlock block(e, enabled);
  if (after == hlgpu::Completion::Mmas)
    appendCommit(block, barrier, e.cta->ctaGroup(), queue.getCtas());
  else if (queue.getSharing() == hlgpu::Sharing::Multicast)
    for (int64_t rank : llvm::seq(queue.getCtas()))
      appendRemoteArrival(block, barrier, rank);
  else if (queue.getSharing() == hlgpu::Sharing::Paired)
    appendRemoteArrival(block, barrier, 0);
  else
    appendArrival(block, barrier);
  block.close();
}

void emitOp(Emitter &e, hlgpu::PublishOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor back = cursorIn(e, queue, Cta::Variable::Filled);
  // One lane arrives for the warp, so the others' writes must be ordered before it.
  if (op.getAfter() == hlgpu::Completion::Threads)
    (Instruction(e) << "bar.warp.sync 0xffffffff").emit();
  signal(e, queue, e.cta->fullBarrier(queue, back.slot), op.getAfter(), nullptr);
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

void emitOp(Emitter &e, hlgpu::ReleaseOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor oldest = cursorOf(e, op, queue);
  signal(e, queue, e.cta->freeBarrier(queue, oldest.slot), op.getAfter(),
         e.scalar(op.getEnabled()));
  oldest.advance(e.scalar(op.getEnabled()));
}

} // namespace tilec::nvvm
