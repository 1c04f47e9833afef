// With three stages, a loop that copies, waits and reads becomes
//
//   copy trip 0 to slot 0; copy trip 1 to slot 1
//   for i: wait for all but 1; copy trip i + 2 to the slot that trip i - 1 read; read slot i % 3
#include "config/target.h"
#include "passes/analysis/facts.h"
#include "passes/analysis/shared_plan.h"
#include "passes/gpu/address_slice.h"
#include "passes/passes.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/IR/PatternMatch.h>

namespace tilec {

#define GEN_PASS_DEF_PIPELINELOOPS
#include "passes/passes.h.inc"

/// Gives the buffers that `wait` names as many slots as are useful and fit, and says how many.
static int64_t deepenRing(scf::ForOp loop, hlgpu::WaitOp wait, int64_t sharedBytes) {
  int64_t wanted = std::min(integerAttr(loop, attr::stages, 1), Facts().maxTrips(loop));
  auto launch = loop->getParentOfType<hlgpu::LaunchOp>();
  int64_t slots = std::max<int64_t>(wanted, 1);
  for (;; --slots) {
    for (Value buffer : wait.getBuffers())
      buffer.getDefiningOp<hlgpu::AllocOp>().setSlots(slots);
    if (slots == 1 || SharedPlan::of(launch, sharedBytes).bytes <= sharedBytes)
      break;
  }
  if (slots < wanted)
    emitRemark(loop.getLoc()) << "this loop has " << slots << " stages, not " << wanted
                              << ": no more fit in " << sharedBytes << " bytes of shared memory";
  return slots;
}

static void pipeline(scf::ForOp loop, hlgpu::WaitOp wait, int64_t slots) {
  auto copies = llvm::to_vector_of<Operation *>(loop.getOps<hlgpu::CopyAsyncOp>());
  SmallVector<Operation *> slice = *addressSlice(loop, copies);
  Operation *commit = *loop.getOps<hlgpu::CommitOp>().begin();
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto i64 = [&](int64_t value) { return hl::constantI64(b, b.getLoc(), value); };
  auto i32 = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 32); };

  auto copyAhead = [&](Value from, Value trips, Value slot) {
    Value trip =
        b.createOrFold<arith::AddIOp>(from, b.createOrFold<arith::MulIOp>(loop.getStep(), trips));
    Value exists =
        b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, trip, loop.getUpperBound());
    // Keeping the number within the loop's own keeps its bounds checks provably idle.
    Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), i64(1));
    IRMapping mapping;
    mapping.map(loop.getInductionVar(),
                b.createOrFold<arith::MinSIOp>(trip, b.createOrFold<arith::MaxSIOp>(last, i64(0))));
    for (Operation *op : slice)
      b.clone(*op, mapping);
    for (Operation *op : copies) {
      auto copy = cast<hlgpu::CopyAsyncOp>(b.clone(*op, mapping));
      copy.getSlotMutable().assign(slot);
      copy.getEnabledMutable().assign(exists);
    }
    hlgpu::CommitOp::create(b);
  };
  // A loop of its own keeps the code from growing with the stages.
  Value zero = i64(0), ahead = i64(slots - 1), one = i64(1);
  auto prologue = scf::ForOp::create(b, zero, ahead, one);
  b.setInsertionPointToStart(prologue.getBody());
  copyAhead(loop.getLowerBound(), prologue.getInductionVar(),
            arith::TruncIOp::create(b, b.getI32Type(), prologue.getInductionVar()));
  b.setInsertionPoint(loop);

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
  for (auto read : loop.getOps<hlgpu::ReadOp>())
    if (llvm::is_contained(wait.getBuffers(), read.getBuffer()))
      read.getSlotMutable().assign(readSlot);
  commit->erase();
  for (Operation *copy : copies)
    copy->erase();
}

namespace {
struct PipelineLoops : impl::PipelineLoopsBase<PipelineLoops> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<hlgpu::WaitOp> waits;
    getOperation().walk([&](hlgpu::WaitOp wait) { waits.push_back(wait); });
    for (hlgpu::WaitOp wait : waits)
      if (auto loop = dyn_cast<scf::ForOp>(wait->getParentOp()))
        if (int64_t slots = deepenRing(loop, wait, Target::named(arch).sharedBytes); slots > 1)
          pipeline(loop, wait, slots);
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
