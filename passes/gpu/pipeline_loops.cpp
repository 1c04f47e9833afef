// With three stages, a loop that copies, waits and reads becomes
//
//   copy trip 0 to slot 0; copy trip 1 to slot 1
//   for i: wait for all but 1; copy trip i + 2 to the slot that trip i - 1 read; read slot i % 3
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

/// A warp stalls once a few of its copies are queued. So where a trip has a second barrier, up to
/// half of them go after it, if that costs no barrier more.
static SmallVector<Operation *> takeLateCopies(scf::ForOp loop, SmallVector<Operation *> &copies) {
  auto writes = llvm::to_vector(loop.getOps<hlgpu::WriteOp>());
  auto bytesOf = [](Operation *copy) {
    return hlgpu::allocOf(cast<hlgpu::CopyAsyncOp>(copy).getBuffer()).getSlotBytes();
  };
  int64_t room = llvm::sum_of(llvm::map_range(copies, bytesOf)) / 2;
  auto isEarly = [&](Operation *user) {
    return isa<hlgpu::CopyAsyncOp>(user) ||
           (user->getBlock() == loop.getBody() && user->isBeforeInBlock(writes.back()));
  };
  SmallVector<Operation *> late, largestFirst = copies;
  llvm::stable_sort(largestFirst,
                    [&](Operation *a, Operation *b) { return bytesOf(a) > bytesOf(b); });
  for (Operation *copy : largestFirst) {
    if (!writes.empty() && bytesOf(copy) <= room &&
        llvm::all_of(cast<hlgpu::CopyAsyncOp>(copy).getBuffer().getUsers(), isEarly)) {
      room -= bytesOf(copy);
      late.push_back(copy);
      llvm::erase(copies, copy);
    }
  }
  return late;
}

static void pipeline(scf::ForOp loop, hlgpu::WaitOp wait, int64_t slots) {
  auto copies = llvm::to_vector_of<Operation *>(loop.getOps<hlgpu::CopyAsyncOp>());
  Operation *commit = *loop.getOps<hlgpu::CommitOp>().begin();
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto i32 = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 32); };
  auto copyAhead = [&](ArrayRef<Operation *> some, Value from, Value trips, Value slot) {
    for (Operation *copy : cloneAhead(b, loop, some, from, trips))
      cast<hlgpu::CopyAsyncOp>(copy).getSlotMutable().assign(slot);
  };
  Value ahead = openPrologue(b, slots - 1, [&](Value trips) {
    copyAhead(copies, loop.getLowerBound(), trips,
              arith::TruncIOp::create(b, b.getI32Type(), trips));
    hlgpu::CommitOp::create(b);
  });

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
  // With two slots, the next trip would wait for a late copy at once.
  SmallVector<Operation *> early = copies, late;
  if (slots > 2)
    late = takeLateCopies(loop, early);
  b.setInsertionPointAfter(wait);
  copyAhead(early, loop.getInductionVar(), ahead, freeSlot);
  if (!late.empty()) {
    b.setInsertionPoint(loop.getBody()->getTerminator());

    copyAhead(late, loop.getInductionVar(), ahead, freeSlot);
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
  void runOnOperation() override {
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
