#include "dialects/hlgpu/protocol.h"

namespace tilec::hlgpu {

LogicalResult LaunchOp::verify() {
  if (getGrid().size() != 3 || !llvm::equal(getBody()->getArgumentTypes(), getGrid().getTypes()))
    return emitOpError("needs three grid sizes, and a body that takes three i64 coordinates");
  if (getWarps() < 1 || getWarps() > maxWarps)
    return emitOpError("has ") << getWarps() << " warps, not 1 to 32";
  if (!llvm::isPowerOf2_64(getCluster()) || getCluster() > maxCluster)
    return emitOpError("has clusters of ") << getCluster() << " CTAs, not 1, 2, 4 or 8";
  if (getTickets() && (!getTicketCounter() || getCluster() > 1))
    return emitOpError("needs a zeroed scratch for its tickets, and no clusters");
  for (Operation &op : *getBody())
    if (auto alloc = dyn_cast<AllocOp>(op); !isa<RoleOp>(op) && !(alloc && alloc.isQueue()))
      return op.emitOpError("must be in a role");
  if (getOps<RoleOp>().empty())
    return emitOpError("needs at least one role");
  return success();
}

static LogicalResult verifyWarps(RoleOp role) {
  // A thread finds its place in a role's layouts from the low bits of its number alone.
  int64_t first = role.getFirstWarp(), warps = role.getWarps();
  int64_t available = role.getParentOp().getWarps();
  if (!llvm::isPowerOf2_64(warps) || first % warps || first + warps > available)
    return role.emitOpError("has ")
           << warps << " warps from warp " << first << " of " << available
           << ", but needs a power of two of them that starts at a multiple of itself";
  if (role.getBarrier() ? *role.getBarrier() < 1 || *role.getBarrier() >= namedBarriers
                        : warps != available)
    return role.emitOpError("needs a barrier from 1 to 15, unless it has all the warps");
  return success();
}

/// `setmaxnreg` is an instruction of whole warpgroups, which share out what they started with.
static LogicalResult verifyRegisters(LaunchOp launch) {
  SmallVector<int64_t> ofWarp;
  for (auto role : launch.getOps<RoleOp>())
    ofWarp.append(role.getWarps(), role.getRegisterBudget());
  ofWarp.resize(launch.getWarps(), ofWarp.back());
  int64_t entry = launch.getEntryRegisters();
  for (auto [warp, registers] : llvm::enumerate(ofWarp))
    if (registers != ofWarp[warp / warpgroupWarps * warpgroupWarps] ||
        (registers != entry && (registers % 8 || ofWarp.size() % warpgroupWarps)))
      return launch.emitOpError("can change registers only in whole warpgroups, to multiples of 8");
  if (llvm::sum_of(ofWarp) > entry * std::ssize(ofWarp))
    return launch.emitOpError("gives its roles more registers than the ")
           << entry << " a thread that it starts with";
  return success();
}

LogicalResult LaunchOp::verifyRegions() {
  DenseSet<uint64_t> barriers;
  for (auto role : getOps<RoleOp>()) {
    if (failed(verifyWarps(role)))
      return failure();
    if (getRole(role.getName()) != role || !barriers.insert(role.getBarrier().value_or(0)).second)
      return role.emitOpError("has the name or the barrier of another role");
  }
  return success(succeeded(verifyRegisters(*this)) && succeeded(verifyProtocol(*this)));
}

int64_t LaunchOp::getEntryRegisters() {
  // Each quarter of a multiprocessor has registers of its own, and hands them out in eights.
  constexpr int64_t perLane = 512, least = 32;
  int64_t share = perLane / llvm::divideCeil(getWarps() * getOccupancy(), 4) & ~7;
  return std::min<int64_t>(getMaxRegisters().value_or(maxRegisters), std::max(share, least));
}

LogicalResult ClusterReduceOp::verify() {
  if (!isa<RoleOp>((*this)->getParentOp()))
    return emitOpError("must be directly in a role, so that every CTA runs it once");
  return success();
}

hl::TensorOp LaunchOp::getTicketCounter() {
  for (auto tensor : (*this)->getBlock()->getOps<hl::TensorOp>())
    if (tensor.getName() == getTickets() && tensor.getZeroed())
      return tensor;
  return nullptr;
}

RoleOp LaunchOp::getMainRole() { return *getOps<RoleOp>().begin(); }

bool LaunchOp::isPaired() {
  return llvm::any_of(getOps<AllocOp>(),
                      [](AllocOp queue) { return queue.getSharing() == Sharing::Paired; });
}

RoleOp LaunchOp::getRole(StringRef name) {
  for (auto role : getOps<RoleOp>())
    if (role.getName() == name)
      return role;
  return nullptr;
}

int64_t RoleOp::getFirstWarp() {
  int64_t first = 0;
  for (auto role : getParentOp().getOps<RoleOp>())
    if (role->isBeforeInBlock(*this))
      first += role.getWarps();
  return first;
}

int64_t RoleOp::getRegisterBudget() {
  return getRegisters().value_or(getParentOp().getEntryRegisters());
}

} // namespace tilec::hlgpu
