#include "passes/analysis/facts.h"
#include "passes/analysis/resources.h"
#include "passes/gpu/lookahead.h"
#include "passes/passes.h"
#include "passes/reasons.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec {

#define GEN_PASS_DEF_SIZERINGS
#include "passes/passes.h.inc"

namespace {
/// The buffers of one memory that a loop fills, and that are to have as many slots as one another.
struct Ring {
  scf::ForOp loop;
  int64_t wanted;
  bool isInTensorMemory;
  SmallVector<hlgpu::AllocOp> buffers = {};
  /// The copies among the ops that fill them.
  SmallVector<std::pair<Operation *, hlgpu::AllocOp>> loads = {};
  int64_t slots = 1;
};
} // namespace

/// A producer role goes on into the loop's next run, so it has a use for slots past the loop's own
/// iterations.
static int64_t iterationsAhead(scf::ForOp loop, bool runsOn, Facts &facts) {
  uint64_t iterations = 1;
  for (; loop; loop = runsOn ? loopOf(loop) : nullptr)
    iterations = llvm::SaturatingMultiply<uint64_t>(iterations, facts.maxIterations(loop));
  return std::clamp<uint64_t>(iterations, 1, INT64_MAX);
}

/// 0 if the load cannot be prefetched.
static int64_t slotsWanted(hl::Access load, hlgpu::AllocOp buffer, Facts &facts) {
  scf::ForOp loop = loopOf(load);
  bool isForOthers = buffer.isQueue() && !buffer.isConsumedBy(hlgpu::roleOf(load));
  int64_t stages = hl::numStagesOf(loop);
  std::optional<std::string> obstacle = lookaheadObstacle(load);
  if (!obstacle && !isForOthers && load->getParentOp() != loop)
    obstacle = "its condition cannot be worked out ahead";
  if (!obstacle || (isForOthers && stages > 1))
    return std::min(stages, iterationsAhead(loop, isForOthers, facts));
  reportShortfall(load, hl::asksForStages(loop), "load", "is not prefetched", *obstacle);
  return 0;
}

static SmallVector<Ring> ringsIn(hlgpu::LaunchOp launch) {
  SmallVector<Ring> rings;
  Facts facts;
  auto join = [&](scf::ForOp loop, int64_t wanted, hlgpu::AllocOp buffer) {
    Ring *ring = llvm::find_if(rings, [&](const Ring &each) {
      return each.loop == loop && each.wanted == wanted &&
             each.isInTensorMemory == buffer.getTensorMemory();
    });
    if (ring == rings.end())
      ring = &rings.emplace_back(Ring{loop, wanted, buffer.getTensorMemory()});
    ring->buffers.push_back(buffer);
    return ring;
  };
  launch.walk([&](Operation *op) {
    scf::ForOp loop = loopOf(op);
    if (!loop || !isa<hlgpu::PushOp, hlgpu::CopyAsyncOp, hlgpu::ReserveOp>(op))
      return;
    hlgpu::AllocOp buffer = hlgpu::allocOf(*llvm::find_if(op->getOperands(), hlgpu::isBuffer));
    if (auto load = dyn_cast<hl::Access>(op))
      return join(loop, slotsWanted(load, buffer, facts), buffer)->loads.push_back({op, buffer});
    // A computed tile needs only two slots, for one to be filled while the other is used.
    auto isDoubled = [](Operation *filler) {
      return isa<hlgpu::WriteOp>(filler) ||
             (isa<hlgpu::TensorMmaOp>(filler) &&
              hl::flagAround(filler, hl::multiBuffer).value_or(true));
    };
    if (llvm::all_of(op->getUsers(), isDoubled) && iterationsAhead(loop, true, facts) > 1)
      join(loop, 2, buffer);
  });
  return rings;
}

/// Adds a slot if there is room. A queue that another ring shares may have had it already.
static bool deepen(Ring &ring, hlgpu::LaunchOp launch) {
  auto grown = llvm::filter_to_vector(ring.buffers, [&](hlgpu::AllocOp buffer) {
    return static_cast<int64_t>(buffer.getSlots()) <= ring.slots;
  });
  for (hlgpu::AllocOp buffer : grown)
    buffer.setSlots(ring.slots + 1);
  Budget budget(launch.getMainRole());
  if (BufferPlan::shared(launch).bytes <= budget.sharedBytes &&
      (!ring.isInTensorMemory || BufferPlan::tensorMemory(launch).bytes <= budget.tensorBytes))
    return ++ring.slots;
  for (hlgpu::AllocOp buffer : grown)
    buffer.setSlots(ring.slots);
  return false;
}

/// The deepest loops run most often, so they are served first. Rings as deep take slots in turn.
static void deepenAll(MutableArrayRef<Ring> rings, hlgpu::LaunchOp launch) {
  std::map<int, SmallVector<Ring *>, std::greater<>> levels;
  for (Ring &ring : rings) {
    int depth = 0;
    for (scf::ForOp loop = ring.loop; loop; loop = loopOf(loop))
      ++depth;
    levels[depth].push_back(&ring);
  }
  for (auto &[depth, growing] : levels)
    while (!growing.empty())
      llvm::erase_if(growing, [&](Ring *ring) {
        return ring->slots >= ring->wanted || !deepen(*ring, launch);
      });
}

static void reportDepth(const Ring &ring, hlgpu::LaunchOp launch) {
  int64_t stages = hl::numStagesOf(ring.loop);
  std::string why = "its loop has no more iterations";
  if (ring.slots < ring.wanted)
    why = llvm::formatv("no more fit in {0} bytes of shared memory",
                        Budget(launch.getMainRole()).sharedBytes);
  // A queue that is shared with another ring may be deeper than this one.
  for (auto [load, buffer] : ring.loads)
    if (int64_t slots = buffer.getSlots(); slots < stages && ring.wanted)
      giveReason(load, llvm::formatv("it is {0} deep, not {1}: {2}", slots, stages, why));
  if (ring.slots < ring.wanted && !ring.loads.empty() && hl::asksForStages(ring.loop))
    emitRemark(ring.loop->getLoc())
        << "this loop has " << ring.slots << (ring.slots == 1 ? " stage" : " stages") << ", not "
        << ring.wanted << ": " << why;
}

/// Each role has its own clone of a loop, so the loops are told apart by their locations.
static void reportSingleAccumulators(hlgpu::LaunchOp launch) {
  DenseMap<Location, StringRef> obstacles;
  launch.walk([&](hlgpu::TensorMmaOp mma) {
    if (!mma.getAccSlot())
      return;
    scf::ForOp around = loopOf(mma.getAccSlot().getDefiningOp());
    StringRef why = "two do not fit";
    if (hlgpu::allocOf(mma.getAcc()).getSlots() > 1)
      why = "";
    else if (!hl::flagAround(mma, hl::multiBuffer).value_or(true))
      why = "range_multi_buffers turns the second off";
    else if (Facts facts; iterationsAhead(around, true, facts) < 2)
      why = "a CTA computes only one tile, unless pid_type is persistent";
    if (!why.empty())
      giveReason(mma, "it has one accumulator: " + why);
    for (scf::ForOp loop = loopOf(mma); loop; loop = loopOf(loop))
      if (why.empty() || !obstacles.contains(loop.getLoc()))
        obstacles[loop.getLoc()] = why;
  });
  launch.walk([&](scf::ForOp loop) {
    StringRef why = obstacles.lookup_or(loop.getLoc(), "only an MMA warp has a use for a second");
    if (hl::flagOf(loop, hl::multiBuffer).value_or(false) && !why.empty()) {
      emitRemark(loop.getLoc()) << "this loop has one accumulator: " << why;
      obstacles[loop.getLoc()] = "";
    }
  });
}

namespace {
struct SizeRings : impl::SizeRingsBase<SizeRings> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      SmallVector<Ring> rings = ringsIn(launch);
      deepenAll(rings, launch);
      for (const Ring &ring : rings)
        reportDepth(ring, launch);
      reportSingleAccumulators(launch);
    }
  }
};
} // namespace

} // namespace tilec
