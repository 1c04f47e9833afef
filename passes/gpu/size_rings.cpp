#include "passes/analysis/buffer_plan.h"
#include "passes/analysis/facts.h"
#include "passes/gpu/ahead.h"
#include "passes/gpu/roles.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SIZERINGS
#include "passes/passes.h.inc"

namespace {
/// Buffers that one loop fills, and that have as many slots as one another.
struct Ring {
  scf::ForOp loop;
  int64_t wanted;
  SmallVector<Value> buffers;
};
} // namespace

/// A role goes on into the loop's next run, so it has a use for slots past the loop's own
/// iterations.
static int64_t usefulSlots(scf::ForOp loop, bool runsOn) {
  uint64_t iterations = 1;
  for (scf::ForOp each = loop; each; each = runsOn ? each->getParentOfType<scf::ForOp>() : nullptr)
    iterations = llvm::SaturatingMultiply<uint64_t>(iterations, Facts().maxIterations(each));
  return std::min<uint64_t>(hl::numStagesOf(loop), iterations);
}

static int64_t usefulSlots(hlgpu::PopOp pop, scf::ForOp loop) {
  for (Operation *user : pop.getBuffer().getUsers()) {
    if (isInRole(user))
      return usefulSlots(loop, true);
    if (isa<hlgpu::PushOp>(user) && user->getParentOp() == loop && !addressSlice(loop, user))
      return 1;
  }
  return usefulSlots(loop, false);
}

/// Inner loops come before those around them.
static SmallVector<Ring> ringsIn(hlgpu::LaunchOp launch) {
  SmallVector<Ring> rings;
  launch.walk([&](scf::ForOp loop) {
    std::map<int64_t, SmallVector<Value>> byDepth;
    for (auto wait : loop.getOps<hlgpu::WaitOp>())
      llvm::append_range(byDepth[usefulSlots(loop, false)], wait.getBuffers());
    for (auto pop : loop.getOps<hlgpu::PopOp>())
      byDepth[usefulSlots(pop, loop)].push_back(pop.getBuffer());
    for (auto &[wanted, buffers] : byDepth)
      rings.push_back({loop, wanted, buffers});
  });
  return rings;
}

static void deepen(Ring ring, hlgpu::LaunchOp launch, int64_t limit) {
  // A queue that an earlier loop shares keeps the slots that it has.
  auto allocs = llvm::map_to_vector(ring.buffers, hlgpu::allocOf);
  auto before = llvm::map_to_vector(allocs, [](auto alloc) -> int64_t { return alloc.getSlots(); });
  int64_t slots = std::max<int64_t>(ring.wanted, 1);
  for (;; --slots) {
    for (auto [alloc, least] : llvm::zip(allocs, before))
      alloc.setSlots(std::max(slots, least));
    if (slots == 1 || BufferPlan::shared(launch, limit).bytes <= limit)
      break;
  }
  // A loop around another is busy for long enough to hide a load without more slots.
  if (slots < ring.wanted && ring.loop.getOps<scf::ForOp>().empty())
    emitRemark(ring.loop.getLoc())
        << "this loop has " << slots << (slots == 1 ? " stage" : " stages") << ", not "
        << ring.wanted << ": no more fit in " << limit << " bytes of shared memory";
}

namespace {
struct SizeRings : impl::SizeRingsBase<SizeRings> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      for (const Ring &ring : ringsIn(launch))
        deepen(ring, launch, getTarget().sharedBytesFor(launch.getOccupancy()));
  }
};
} // namespace

} // namespace tilec
