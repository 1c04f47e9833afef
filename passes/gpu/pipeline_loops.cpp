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

static void pipeline(scf::ForOp loop, hlgpu::WaitOp wait, int64_t slots) {
  auto copies = llvm::to_vector_of<Operation *>(loop.getOps<hlgpu::CopyAsyncOp>());
  Operation *commit = *loop.getOps<hlgpu::CommitOp>().begin();
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto i32 = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 32); };
  auto copyAhead = [&](Value from, Value trips, Value slot) {
    for (Operation *copy : cloneAhead(b, loop, copies, from, trips))
      cast<hlgpu::CopyAsyncOp>(copy).getSlotMutable().assign(slot);
    hlgpu::CommitOp::create(b);
  };
  Value ahead = openPrologue(b, slots - 1, [&](Value trips) {
    copyAhead(loop.getLowerBound(), trips, arith::TruncIOp::create(b, b.getI32Type(), trips));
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
  b.setInsertionPointAfter(wait);
  copyAhead(loop.getInductionVar(), ahead, freeSlot);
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
