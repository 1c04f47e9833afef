#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "dialects/hl/transposes.h"
#include "passes/analysis/resources.h"
#include "passes/analysis/tma.h"
#include "passes/gpu/lookahead.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

namespace tilec {

#define GEN_PASS_DEF_CHOOSETRANSPORTS
#include "passes/passes.h.inc"

using hlgpu::Transport;

/// Whether `wgmma` or `tcgen05` can take the tile as it lands. f32 is rounded or split first.
static bool feedsAsyncMma(Value tile) {
  return !hl::tileTypeOf(tile).getElementType().isF32() &&
         llvm::any_of(hl::usesThroughTransposes(tile), [](OpOperand *use) {
           auto dot = dyn_cast<hl::DotOp>(use->getOwner());
           return dot && getsAsyncEngine(dot);
         });
}

/// The variant for unaligned tensors is there to do without, so what it lacks gets no remark.
static bool isAligned(hl::Access access) {
  return hl::argumentOf(access.getTensor()).getAlignedBase();
}

namespace {

class Chooser {
public:
  explicit Chooser(hlgpu::RoleOp role) : role(role), target(hl::targetOf(role)) {}
  void run();

private:
  std::optional<std::string> whyNotTmaByDefault(hl::Access access);
  bool takesTma(hl::Access access);
  void chooseForLoad(hl::Access load);
  void prefetchInRegisters(hl::Access load, const Twine &why);
  void keepAddressRepeatable(hl::Access load);
  int64_t rationRings(Operation *scope);
  void spareBarrier(Operation *loop);
  void settle(Operation *access, Transport transport) {
    hl::setConfig(access, hlgpu::TransportChoiceAttr::get(role.getContext(), transport));
  }

  hlgpu::RoleOp role;
  const Target &target;
  Facts facts;
  bool hasAsyncDot = false;
  /// The loops with a load that TMA can hand to an MMA as it is. Null stands for no loop.
  DenseSet<Operation *> fedLoops;
  /// The loads that must be repeated wherever and whenever another load is issued.
  DenseSet<Operation *> indexLoads;
};

struct ChooseTransports : impl::ChooseTransportsBase<ChooseTransports> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) { Chooser(role).run(); });
  }
};

} // namespace

std::optional<std::string> Chooser::whyNotTmaByDefault(hl::Access access) {
  if (!hasAsyncDot)
    return "no dot of its launch uses wgmma or tcgen05";
  if (hl::writes(access)) {
    if (fedLoops.empty())
      return "no load of its launch goes from TMA straight to a dot";
    if (access.getTileType().getNumElements() < 8 * role.getThreads())
      return "so small a tile is not worth the way through shared memory";
    return std::nullopt;
  }
  if (!canStopInTime(access, facts))
    return "its tile may end inside the tensor where TMA cannot stop, and would need a mask";
  // Beside a load that feeds an MMA, a ring of cp.async would cost a barrier in each iteration.
  scf::ForOp loop = loopOf(access);
  if (feedsAsyncMma(hl::tileOf(access)) ||
      (loop && fedLoops.contains(loop) && hl::numStagesOf(loop) > 1))
    return std::nullopt;
  return "wgmma or tcgen05 does not take its tile as it is loaded, with no mask, cast or "
         "arithmetic";
}

bool Chooser::takesTma(hl::Access access) {
  std::optional<bool> asked = hl::asksForTma(access);
  std::optional<std::string> obstacle = tmaObstacle(access, target, facts);
  if (auto veto = hl::configOf<hlgpu::VetoAttr>(access); veto && !obstacle)
    obstacle = veto.getReason();
  if (indexLoads.contains(access) && !obstacle)
    obstacle = "another load's address or condition depends on it";
  std::string key = isa<hl::AtomicOp>(*access) ? "atomic_indexing" : "indexing";
  if (asked && (!*asked || !obstacle)) {
    giveReason(access, "as " + key + " asks");
    return *asked;
  }
  if (obstacle) {
    reportShortfall(access, asked && isAligned(access),
                    ("access to '" + hl::argumentOf(access.getTensor()).getName() + "'").str(),
                    "does not use TMA", *obstacle);
    return false;
  }
  obstacle = whyNotTmaByDefault(access);
  giveReason(access, obstacle ? "it uses TMA only if " + key + " asks: " + *obstacle
                              : "TMA is the default around wgmma and tcgen05");
  return !obstacle;
}

/// This is how a load that cannot go to shared memory is prefetched, if it has few elements.
void Chooser::prefetchInRegisters(hl::Access load, const Twine &why) {
  constexpr int64_t mostForEachThread = 8;
  bool isAsked = hl::asksForStages(loopOf(load)) && isAligned(load);
  if (load.getTileType().getNumElements() > mostForEachThread * role.getThreads())
    return reportShortfall(load, isAsked, "load", "is not prefetched", why);
  // An index is fetched before the earliest use of it, so it is as far ahead as the config asks.
  reportShortfall(load, isAsked && hl::numStagesOf(loopOf(load)) > 2 && !indexLoads.contains(load),
                  "load", "is prefetched into registers, by one iteration", why);
  settle(load, Transport::Registers);
}

void Chooser::keepAddressRepeatable(hl::Access load) {
  Slice inProducer(role);
  inProducer.addAddress(load);
  inProducer.addControl(lookaheadObstacle(load) ? load : speculationPoint(load));
  if (target.hasTma && hl::flagAround(load, hl::warpSpecialize).value_or(hasAsyncDot) &&
      !inProducer.obstacle())
    indexLoads.insert_range(inProducer.getOps());
  if (Slice ahead = lookaheadSlice(load); !lookaheadObstacle(load))
    indexLoads.insert_range(ahead.getOps());
}

void Chooser::chooseForLoad(hl::Access load) {
  scf::ForOp loop = loopOf(load);
  if (takesTma(load)) {
    if (loop)
      keepAddressRepeatable(load);
    return settle(load, Transport::Tma);
  }
  if (!loop)
    return;
  if (facts.maxIterations(loop) < 2)
    return giveReason(load, "it is not prefetched: its loop has one iteration");
  if (std::optional<std::string> obstacle = lookaheadObstacle(load))
    return reportShortfall(load, hl::asksForStages(loop), "load", "is not prefetched", *obstacle);

  int64_t width = facts.alignedWidth(load);
  if (indexLoads.contains(load))
    prefetchInRegisters(load, "another load's address or condition depends on it");
  else if (auto veto = hl::configOf<hlgpu::VetoAttr>(load))
    prefetchInRegisters(load, veto.getReason());
  else if (width * hl::elementBytes(load.getTileType().getElementType()) < 4)
    prefetchInRegisters(load, "cp.async needs 4 bytes that are known to be adjacent and aligned");
  else if (width < facts.shiftedWidth(load))
    prefetchInRegisters(load,
                        "it is off alignment, so cp.async would be narrower than its vectors");
  else
    settle(load, Transport::CpAsync);
  if (hl::configOf<hlgpu::TransportChoiceAttr>(load))
    keepAddressRepeatable(load);
}

/// Takes `cp.async` back from the loads that would not have two slots, and gives the shared memory
/// that the others would fill. An inner loop runs more often, so it is served first, and in full.
int64_t Chooser::rationRings(Operation *scope) {
  int64_t inner = 0, own = 0;
  SmallVector<hl::Access> loads;
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != scope && isa<scf::ForOp>(op)) {
      inner = std::max(inner, rationRings(op));
      return WalkResult::skip();
    }
    if (hlgpu::transportOf(op) == Transport::Tma)
      own += hl::tileBytes(cast<hl::Access>(op).getTileType());
    else if (hlgpu::transportOf(op) == Transport::CpAsync)
      loads.push_back(cast<hl::Access>(op));
    return WalkResult::advance();
  });
  int64_t room = (Budget::forOnePurpose(Budget(role).sharedBytes) - inner) / 2;
  StringRef why = "two stages of it would not fit in shared memory";
  // A loop without dots hides its latency behind other CTAs, so a default must leave room for them.
  if (int64_t share = Budget(role).modestSharedBytes / hl::numStagesOf(scope);
      share < room && !hl::asksForStages(scope) && !hl::contains<hl::DotOp>(role))
    std::tie(room, why) =
        std::pair(share, "its ring would leave room for too few CTAs, unless num_stages asks");
  for (hl::Access load : loads) {
    if (int64_t bytes = hl::tileBytes(load.getTileType()); bytes <= room) {
      room -= bytes;
      own += bytes;
    } else {
      settle(load, Transport::Pointer);
      prefetchInRegisters(load, why);
    }
  }
  return inner + own * hl::numStagesOf(scope);
}

/// The barrier that `cp.async` needs in each iteration keeps the warpgroups in step, so that none
/// works on its result while another multiplies. Scalars alone are not worth that.
void Chooser::spareBarrier(Operation *loop) {
  SmallVector<hl::Access> copies;
  loop->walk([&](hl::Access load) {
    if (loopOf(load) == loop && hlgpu::transportOf(load) == Transport::CpAsync)
      copies.push_back(load);
  });
  auto isScalar = [](hl::Access load) { return load.getTileType().getNumElements() == 1; };
  if (!llvm::all_of(copies, isScalar))
    return;
  for (hl::Access load : copies) {
    giveReason(load, "it is prefetched into registers, by one iteration: cp.async would cost a "
                     "barrier in each iteration");
    settle(load, Transport::Registers);
  }
}

void Chooser::run() {
  SmallVector<hl::Access> accesses;
  role.walk([&](hl::DotOp dot) { hasAsyncDot |= getsAsyncEngine(dot); });
  role.walk([&](hl::Access access) {
    accesses.push_back(access);
    if (isa<hl::LoadOp>(*access) && feedsAsyncMma(hl::tileOf(access)) &&
        canStopInTime(access, facts) && hl::asksForTma(access).value_or(true) &&
        !hl::configOf<hlgpu::VetoAttr>(access) && !tmaObstacle(access, target, facts))
      fedLoops.insert(loopOf(access));
  });
  // A load follows those that give its address, so going backwards marks them before their turn.
  for (hl::Access access : llvm::reverse(accesses)) {
    if (isa<hl::LoadOp, hl::GatherOp>(*access))
      chooseForLoad(access);
    else if (takesTma(access))
      settle(access, Transport::Tma);
  }
  for (Operation *loop : fedLoops)
    if (loop)
      spareBarrier(loop);
  rationRings(role);
}

} // namespace tilec
