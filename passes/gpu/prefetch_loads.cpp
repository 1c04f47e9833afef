#include "dialects/hl/access.h"
#include "passes/analysis/facts.h"
#include "passes/gpu/ahead.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_PREFETCHLOADS
#include "passes/passes.h.inc"

static SmallVector<Operation *> chooseLoads(scf::ForOp loop, Facts &facts, int64_t sharedBytes) {
  SmallVector<Operation *> loads;
  // Two slots of each must fit, and leave room for layout conversions.
  int64_t room = sharedBytes * 3 / 8;
  for (auto load : loop.getOps<hl::LoadOp>()) {
    int elementBytes = hl::elementBytes(load.getType().getElementType());
    int64_t bytes = hl::tileBytes(load.getType());
    // A shifted load is better off with its wide vectors than with narrow copies.
    int64_t width = facts.alignedWidth(load);
    if (width * elementBytes < 4 || width < facts.shiftedWidth(load) ||
        hl::isStoredIn(loop, load.getTensor()) || !addressSlice(loop, {load}))
      continue;
    if (bytes > room) {
      emitRemark(load.getLoc()) << "this load is not prefetched: two stages of it would not fit in "
                                   "shared memory";
      continue;
    }
    room -= bytes;
    loads.push_back(load);
  }
  return loads;
}

static void prefetch(scf::ForOp loop, ArrayRef<Operation *> loads, Facts &facts) {
  SmallVector<Operation *> slice = *addressSlice(loop, loads);
  OpBuilder builder = OpBuilder::atBlockBegin(loop.getBody());
  auto commit = hlgpu::CommitOp::create(builder, loop.getLoc());
  for (Operation *op : slice)
    op->moveBefore(commit);

  SmallVector<Value> buffers;
  for (auto load : llvm::map_range(loads, llvm::CastTo<hl::LoadOp>)) {
    builder.setInsertionPoint(loop);
    Value buffer = hlgpu::AllocOp::create(builder, load.getLoc(), load.getType());
    buffers.push_back(buffer);
    builder.setInsertionPoint(commit);
    hlgpu::CopyAsyncOp::create(builder, load.getLoc(), load.getTensor(), load.getOffsets(),
                               load.getDims(), load.getExtents(), buffer, nullptr,
                               facts.alignedWidth(load), nullptr);
    // With a cache hint, ptxas 13 may give cp.async a descriptor that it never sets, which faults.
    if (load.getEviction())
      emitRemark(load.getLoc()) << "this load is prefetched, so its eviction policy has no effect";
    builder.setInsertionPoint(load);
    load.replaceAllUsesWith(
        hlgpu::ReadOp::create(builder, load.getLoc(), load.getType(), buffer, nullptr).getResult());
    load.erase();
  }
  builder.setInsertionPointAfter(commit);
  hlgpu::WaitOp::create(builder, loop.getLoc(), buffers, 0);
}

namespace {
struct PrefetchLoads : impl::PrefetchLoadsBase<PrefetchLoads> {
  void runOnKernel() override {
    getOperation().walk([&](scf::ForOp loop) {
      Facts facts;
      auto repeats = [&](scf::ForOp each) { return facts.maxIterations(each) > 1; };
      if (hl::numStagesOf(loop) < 2 || !repeats(loop) ||
          llvm::any_of(loop.getOps<scf::ForOp>(), repeats) ||
          loop->getParentOfType<hlgpu::RoleOp>())
        return;
      if (auto loads = chooseLoads(loop, facts, getTarget().sharedBytes); !loads.empty())
        prefetch(loop, loads, facts);
    });
  }
};
} // namespace

} // namespace tilec
