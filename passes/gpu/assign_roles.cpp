// All the policy of warp specialisation. It decides buffer by buffer, since a queue has one
// producer: the ops that fill a buffer all move, or all stay.
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "mma/tcgen05.h"
#include "passes/analysis/mmas_in_flight.h"
#include "passes/analysis/resources.h"
#include "passes/gpu/lookahead.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

namespace tilec {

#define GEN_PASS_DEF_ASSIGNROLES
#include "passes/passes.h.inc"

using Obstacle = std::optional<std::string>;

static SmallVector<Operation *> fillersOf(Value buffer) {
  return llvm::filter_to_vector(buffer.getUsers(),
                                [&](Operation *user) { return hlgpu::fills(user, buffer); });
}

template <typename... Ops>
static bool isFilledBy(Value buffer) {
  return llvm::any_of(fillersOf(buffer), llvm::IsaPred<Ops...>);
}

/// A cluster's barrier waits until the other roles have exited, so they can have no work after it.
static bool followsClusterBarrier(Operation *op) {
  hlgpu::RoleOp role = hlgpu::roleOf(op);
  auto barriers = role.getOps<hlgpu::ClusterBarrierOp>();
  return !barriers.empty() &&
         (*barriers.begin())->isBeforeInBlock(role.getBody()->findAncestorOpInBlock(*op));
}

namespace {

class RoleAssigner {
public:
  explicit RoleAssigner(hlgpu::LaunchOp launch) : launch(launch), main(launch.getMainRole()) {}
  void run();

private:
  Obstacle loadObstacle(Value buffer);
  Obstacle mmaObstacle(Value acc);
  void chooseLoads();
  void chooseMmas();
  Obstacle addRoles();
  void decline(Value buffer, const std::string &why);
  void remarkOnRequests();

  hlgpu::LaunchOp launch;
  hlgpu::RoleOp main;
  /// The buffers that the role "load" is to fill, and those that the role "mma" is to.
  llvm::SetVector<Value> loaded, accumulated;
  /// For a loop, why the first thing in it that might have moved does not.
  DenseMap<Operation *, std::string> obstacles;
};

struct AssignRoles : impl::AssignRolesBase<AssignRoles> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      if (llvm::hasSingleElement(launch.getOps<hlgpu::RoleOp>()))
        RoleAssigner(launch).run();
  }
};

} // namespace

void RoleAssigner::decline(Value buffer, const std::string &why) {
  for (Operation *op : fillersOf(buffer)) {
    giveReason(op, "it has no warp of its own: " + why);
    for (scf::ForOp loop = loopOf(op); loop; loop = loopOf(loop))
      obstacles.try_emplace(loop, why);
  }
}

Obstacle RoleAssigner::loadObstacle(Value buffer) {
  if (const Target &target = hl::targetOf(launch); !target.hasTma)
    return target.arch + " lacks the mbarrier instructions for it";
  Slice slice(main);
  for (Operation *copy : fillersOf(buffer)) {
    if (!hl::flagAround(copy, hl::warpSpecialize).value_or(true))
      return "range_warp_specializes turns that off";
    if (hl::isStoredIn(main, cast<hl::Access>(copy).getTensor()))
      return "the launch also writes the tensor that it loads";
    if (followsClusterBarrier(copy))
      return "it comes after a reduction across the cluster";
    slice.addAddress(copy);
    slice.addControl(copy);
  }
  if (Obstacle obstacle = slice.obstacle())
    return "an address, a condition or a loop's length depends on " + *obstacle;
  return std::nullopt;
}

/// By default loads move where the other warps would otherwise stop an asynchronous MMA to issue
/// them. The small `cp.async` copies beside TMA's stay, unless one feeds such an MMA: a queue for
/// each of them made a loop of short iterations 6% slower on an H200.
void RoleAssigner::chooseLoads() {
  bool hasAsyncMma = false, copiesFeedMma = false;
  main.walk([&](hlgpu::AnyMma mma) {
    hasAsyncMma |= mma.getMmaShape().isAsync();
    copiesFeedMma |= llvm::any_of(buffersOf(mma.getOperation()), isFilledBy<hlgpu::CopyAsyncOp>);
  });
  DenseSet<Value> seen;
  main.walk([&](Operation *copy) {
    if (!isa<hlgpu::PushOp, hlgpu::CopyAsyncOp>(copy) || !loopOf(copy))
      return;
    std::optional<bool> asked = hl::flagAround(copy, hl::warpSpecialize);
    if (!asked && !hasAsyncMma)
      return;
    if (isa<hlgpu::CopyAsyncOp>(copy) && !copiesFeedMma &&
        (!asked || (*asked && hl::contains<hlgpu::PushOp>(loopOf(copy)))))
      return giveReason(copy, "it has no warp of its own: no MMA reads it from shared memory, so a "
                              "queue would cost more than it saves");
    Value buffer = *llvm::find_if(copy->getOperands(), hlgpu::isBuffer);
    if (!seen.insert(buffer).second)
      return;
    if (Obstacle obstacle = loadObstacle(buffer))
      decline(buffer, *obstacle);
    else
      loaded.insert(buffer);
  });
}

Obstacle RoleAssigner::mmaObstacle(Value acc) {
  SmallVector<Operation *> mmas = fillersOf(acc);
  for (Operation *filler : mmas)
    if (auto write = dyn_cast<hlgpu::WriteOp>(filler))
      return hlgpu::isZeroTile(write.getValue())
                 ? "the other warps must zero its accumulator, since its first MMA might not run"
                 : "the other warps write its accumulator";
  Slice slice(main);
  for (auto mma : llvm::map_range(mmas, llvm::CastTo<hlgpu::TensorMmaOp>)) {
    if (!hl::flagAround(mma, hl::warpSpecialize).value_or(true))
      return "range_warp_specializes turns that off";
    if (mma.getLhs().size() > 1 || tcgen05Kind(mma.getMmaShape()) !=
                                       tcgen05Kind(cast<hlgpu::AnyMma>(mmas.front()).getMmaShape()))
      return "its operands are split into parts, or differ in width or scales from another dot's";
    if (followsClusterBarrier(mma))
      return "it comes after a reduction across the cluster";
    slice.addControl(mma);
  }
  if (Obstacle obstacle = slice.obstacle())
    return "a condition or a loop's length depends on " + *obstacle;

  SmallVector<Value> buffers = buffersOf(mmas);
  for (Value buffer : buffers) {
    if (isFilledBy<hlgpu::PushOp, hlgpu::CopyAsyncOp>(buffer) && loadObstacle(buffer))
      return "the other warps must load its operands";
    // The two roles would only take turns.
    for (Operation *write : fillersOf(buffer))
      if (isa<hlgpu::WriteOp>(write) && loopOf(write) == loopOf(hlgpu::allocOf(acc)) &&
          llvm::all_of(mmas, [&](Operation *mma) { return loopOf(mma) == loopOf(write); }))
        return "each iteration both computes its operand and needs its result";
  }
  buffers.append(buffersOf(
      llvm::map_to_vector(accumulated, [](Value other) { return fillersOf(other).front(); })));
  if (shortageOf(launch, buffers) != Shortage::None)
    return "its buffers would have to last for the whole launch, and there is no room for that";
  return std::nullopt;
}

void RoleAssigner::chooseMmas() {
  DenseSet<Value> seen;
  main.walk([&](hlgpu::TensorMmaOp mma) {
    if (!loopOf(mma) || !seen.insert(mma.getAcc()).second)
      return;
    if (Obstacle obstacle = mmaObstacle(mma.getAcc()))
      return decline(mma.getAcc(), *obstacle);
    accumulated.insert(mma.getAcc());
    for (Value buffer : buffersOf(fillersOf(mma.getAcc())))
      if (isFilledBy<hlgpu::PushOp, hlgpu::CopyAsyncOp>(buffer))
        loaded.insert(buffer);
  });
}

/// Gives the launch its new roles, with their warps and registers, if it has room for them.
Obstacle RoleAssigner::addRoles() {
  int64_t warps = main.getWarps(), loadWarps = !loaded.empty(), mmaWarps = !accumulated.empty();
  // Each thread issues `cp.async` for up to eight vectors, as far as one warpgroup goes.
  int64_t copies = 0;
  for (Value buffer : loaded)
    if (auto copy = dyn_cast<hlgpu::CopyAsyncOp>(fillersOf(buffer).front()))
      copies += copy.getTileType().getNumElements() / copy.getWidth();
  while (loadWarps * 32 * 8 < copies && loadWarps < std::min(warps, hlgpu::warpgroupWarps))
    loadWarps *= 2;
  int64_t needed = warps + loadWarps + mmaWarps;
  if (needed > hlgpu::maxWarps)
    return std::to_string(warps) + " warps leave no room for another";
  auto entryRegistersWith = [&](int64_t all) {
    launch.setWarps(all);
    return launch.getEntryRegisters();
  };

  // Only whole warpgroups can give registers away, which may be worth some idle warps.
  int64_t kept = copies ? copyingRegisters : issuingRegisters;
  int64_t padded = llvm::alignTo(needed, hlgpu::warpgroupWarps);
  int64_t shared =
      std::min<int64_t>((entryRegistersWith(padded) * padded - kept * (padded - warps)) / warps,
                        launch.getMaxRegisters().value_or(hlgpu::maxRegisters)) &
      ~7;
  int64_t even = entryRegistersWith(needed);
  bool shares =
      hl::targetOf(launch).hasSetmaxnreg && warps >= hlgpu::warpgroupWarps && shared > even;
  bool isStarved = hl::contains<hlgpu::MmaOp>(main, [&](hlgpu::MmaOp mma) {
    return leastRegisters(mma.getMmaShape().engine, mma.getType(), main) > (shares ? shared : even);
  });
  launch.setWarps(isStarved ? warps : shares ? padded : needed);
  if (isStarved)
    return "wgmma needs the registers that another warp would take";

  auto b = OpBuilder::atBlockEnd(launch.getBody());
  int64_t barrier = 1;
  main.setBarrier(barrier);
  if (shares)
    main.setRegisters(shared);
  auto addRole = [&](StringRef name, int64_t count, ArrayRef<Value> buffers) {
    if (buffers.empty())
      return;
    auto role = hlgpu::RoleOp::create(b, launch.getLoc(), name, count,
                                      shares ? b.getI64IntegerAttr(kept) : nullptr,
                                      b.getI64IntegerAttr(++barrier));
    role.getRegion().emplaceBlock();
    for (Value buffer : buffers)
      for (Operation *op : fillersOf(buffer))
        hl::setConfig(op, b.getAttr<hlgpu::RoleChoiceAttr>(role.getNameAttr()));
  };
  addRole("load", loadWarps, loaded.getArrayRef());
  addRole("mma", mmaWarps, accumulated.getArrayRef());
  return std::nullopt;
}

void RoleAssigner::remarkOnRequests() {
  main.walk([&](scf::ForOp loop) {
    if (hl::flagOf(loop, hl::warpSpecialize).value_or(false) &&
        !hl::contains<Operation *>(
            loop, [](Operation *op) { return op->hasAttr(hlgpu::RoleChoiceAttr::key); }))
      emitRemark(loop.getLoc()) << "this loop is not warp specialised: "
                                << obstacles.lookup_or(loop, "it has no asynchronous load to move");
  });
}

void RoleAssigner::run() {
  chooseLoads();
  chooseMmas();
  if (!loaded.empty() || !accumulated.empty())
    if (Obstacle obstacle = addRoles())
      for (Value buffer : llvm::concat<const Value>(loaded, accumulated))
        decline(buffer, *obstacle);
  remarkOnRequests();
}

} // namespace tilec
