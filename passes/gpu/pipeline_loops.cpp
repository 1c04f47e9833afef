// With three stages, a loop that copies, waits and reads becomes
//
//   copy iteration 0 to slot 0; copy iteration 1 to slot 1
//   for i: wait for all but 1; copy iteration i + 2 to the slot that iteration i - 1 read; read
//   slot i % 3
#include "passes/gpu/ahead.h"
#include "passes/passes.h"

#include <mlir/IR/PatternMatch.h>

namespace tilec {

#define GEN_PASS_DEF_PIPELINELOOPS
#include "passes/passes.h.inc"

static void useSlot(Value buffer, Value slot) {
  for (Operation *user : llvm::to_vector(buffer.getUsers())) {
    if (auto read = dyn_cast<hlgpu::ReadOp>(user))
      read.getSlotMutable().assign(slot);
    auto mma = dyn_cast<hlgpu::MmaOp>(user);
    if (mma && mma.getLhs().front() == buffer)
      mma.getLhsSlotMutable().assign(slot);
    if (mma && mma.getRhs().front() == buffer)
      mma.getRhsSlotMutable().assign(slot);
  }
}

namespace {
/// An iteration's copies, by whether they follow its wait, follow its last write, or end it.
struct Batches {
  SmallVector<Operation *> early, middle = {}, late = {};
};
} // namespace

/// A warp stalls once a few of its copies are queued, and its reads queue behind them. So where a
/// iteration has a second barrier, the copies that can follow it at the cost of no barrier more do,
/// in two batches.
static Batches spread(ArrayRef<Operation *> copies, Operation *lastWrite) {
  auto bufferOf = [](Operation *copy) { return cast<hlgpu::CopyAsyncOp>(copy).getBuffer(); };
  auto bytesOf = [&](Operation *copy) { return hlgpu::allocOf(bufferOf(copy)).getSlotBytes(); };
  auto isDone = [&](Operation *user) {
    return isa<hlgpu::CopyAsyncOp>(user) ||
           (user->getBlock() == lastWrite->getBlock() && user->isBeforeInBlock(lastWrite));
  };
  auto largestFirst = llvm::to_vector(copies);
  llvm::stable_sort(largestFirst,
                    [&](Operation *a, Operation *b) { return bytesOf(a) > bytesOf(b); });
  int64_t room = llvm::sum_of(llvm::map_range(copies, bytesOf)) / 2;
  Batches batches;
  for (Operation *copy : largestFirst) {
    if (!llvm::all_of(bufferOf(copy).getUsers(), isDone)) {
      batches.early.push_back(copy);
    } else if (bytesOf(copy) > room) {
      batches.middle.push_back(copy);
    } else {
      room -= bytesOf(copy);
      batches.late.push_back(copy);
    }
  }
  return batches.late.empty() ? Batches{llvm::to_vector(copies)} : batches;
}

/// Arithmetic just before the loop may wait for a load, and so would hold up the first copies.
static void sinkArithmeticPast(Operation *prologue) {
  auto isLater = [&](Operation *user) {
    return prologue->isBeforeInBlock(prologue->getBlock()->findAncestorOpInBlock(*user));
  };
  for (Operation *op = prologue->getPrevNode(), *before = nullptr; op; op = before) {
    before = op->getPrevNode();
    if (isa<hlgpu::AllocOp>(op))
      continue;
    if (op->getNumRegions() || !isMemoryEffectFree(op))
      return;
    if (llvm::all_of(op->getUsers(), isLater))
      op->moveAfter(prologue);
  }
}

static void pipeline(scf::ForOp loop, hlgpu::WaitOp wait, int64_t slots) {
  auto copies = llvm::to_vector_of<Operation *>(loop.getOps<hlgpu::CopyAsyncOp>());
  Operation *commit = *loop.getOps<hlgpu::CommitOp>().begin();
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto i32 = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 32); };
  auto copyAhead = [&](ArrayRef<Operation *> some, Value from, Value iterations, Value slot) {
    for (Operation *copy : cloneAhead(b, loop, some, from, iterations))
      cast<hlgpu::CopyAsyncOp>(copy).getSlotMutable().assign(slot);
  };
  Value ahead = openPrologue(b, slots - 1, [&](Value iterations) {
    copyAhead(copies, loop.getLowerBound(), iterations,
              arith::TruncIOp::create(b, b.getI32Type(), iterations));
    hlgpu::CommitOp::create(b);
  });
  sinkArithmeticPast(loop->getPrevNode());

  IRRewriter rewriter(b);
  auto advance = [&](OpBuilder &builder, Location loc, ArrayRef<BlockArgument> current) {
    b.setInsertionPoint(builder.getBlock(), builder.getInsertionPoint());
    Value next = arith::AddIOp::create(builder, loc, current[0], i32(1));
    Value wraps = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::eq, next, i32(slots));
    return SmallVector<Value>{arith::SelectOp::create(builder, loc, wraps, i32(0), next),
                              current[0]};
  };
  loop = cast<scf::ForOp>(
      *loop.replaceWithAdditionalYields(rewriter, {i32(0), i32(slots - 1)}, false, advance));
  Value readSlot = loop.getRegionIterArgs().drop_back().back();
  Value freeSlot = loop.getRegionIterArgs().back();

  wait.setPending(slots - 2);
  // With two slots, the next iteration would wait for a later copy at once.
  auto writes = llvm::to_vector(loop.getOps<hlgpu::WriteOp>());
  Batches batches = slots > 2 && !writes.empty() ? spread(copies, writes.back()) : Batches{copies};
  b.setInsertionPointAfter(wait);
  copyAhead(batches.early, loop.getInductionVar(), ahead, freeSlot);
  if (!batches.late.empty()) {
    b.setInsertionPointAfter(writes.back());
    copyAhead(batches.middle, loop.getInductionVar(), ahead, freeSlot);
    b.setInsertionPoint(loop.getBody()->getTerminator());
    copyAhead(batches.late, loop.getInductionVar(), ahead, freeSlot);
  }
  hlgpu::CommitOp::create(b);
  for (Value buffer : wait.getBuffers())
    useSlot(buffer, readSlot);
  commit->erase();
  for (Operation *copy : copies)
    copy->erase();
}

namespace {
struct PipelineLoops : impl::PipelineLoopsBase<PipelineLoops> {
  void runOnKernel() override {
    SmallVector<hlgpu::WaitOp> waits;
    getOperation().walk([&](hlgpu::WaitOp wait) { waits.push_back(wait); });
    for (hlgpu::WaitOp wait : waits)
      if (auto loop = dyn_cast<scf::ForOp>(wait->getParentOp()))
        if (int64_t slots = hlgpu::allocOf(wait.getBuffers().front()).getSlots(); slots > 1)
          pipeline(loop, wait, slots);
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
