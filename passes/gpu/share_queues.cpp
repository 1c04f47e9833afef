#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/mmas_in_flight.h"
#include "passes/analysis/slice.h"
#include "passes/passes.h"
#include "passes/reasons.h"

namespace tilec {

#define GEN_PASS_DEF_SHAREQUEUES
#include "passes/passes.h.inc"

using Obstacle = std::optional<std::string>;

static SmallVector<hlgpu::PushOp> pushesTo(Value buffer) {
  SmallVector<hlgpu::PushOp> pushes;
  for (Operation *user : buffer.getUsers())
    if (auto push = dyn_cast<hlgpu::PushOp>(user))
      pushes.push_back(push);
  return pushes;
}

/// Why a slot's place in the ring or its copy might not suit another CTA.
static Obstacle protocolObstacle(hlgpu::PushOp push) {
  // A CTA must not exit until the others have released its slots, which they do only in loops.
  if (!push->getParentOfType<scf::ForOp>())
    return "its queue is also filled outside any loop";
  for (auto [extent, size] : llvm::zip(push.getExtents(), push.getTileType().getShape()))
    if (getConstantIntValue(extent) != size)
      return "its tile may end inside the tensor";
  return std::nullopt;
}

/// Why the CTAs of a cluster might not push the same tiles in the same order.
static Obstacle sharingObstacle(Value queue) {
  for (hlgpu::PushOp push : pushesTo(queue)) {
    Slice slice(hlgpu::roleOf(push));
    slice.addAddress(push);
    slice.addControl(push);
    if (llvm::any_of(slice.getOps(), llvm::IsaPred<hlgpu::ClusterRankOp>))
      return "the CTAs of a cluster load different tiles";
    if (Obstacle obstacle = slice.obstacle())
      return "its address or condition depends on " + *obstacle;
    if (Obstacle obstacle = protocolObstacle(push))
      return obstacle;
  }
  return std::nullopt;
}

static Obstacle pairingObstacle(hlgpu::TensorMmaOp mma) {
  hlgpu::RoleOp role = hlgpu::roleOf(mma);
  if (role.getParentOp().getCluster() != 2)
    return "num_ctas is not 2";
  if (role == role.getParentOp().getMainRole())
    return "a dot of its launch has no MMA warp";
  if (hl::contains<hlgpu::ClusterRankOp>(role))
    return "the two CTAs may run different dots";
  if (MmaShape shape = mma.getMmaShape(); shape.m < 128 || shape.n < 32 || shape.n > 256)
    return "that needs at least 128 rows, and from 32 to 256 columns";

  Value right = mma.getRhs().front();
  for (Value buffer : buffersOf(mma.getOperation())) {
    if (buffer == mma.getAcc())
      continue;
    // Only the right operand is halved, and only the first CTA's MMA warp sees a slot fill.
    auto agrees = [&](Operation *user) {
      auto other = dyn_cast<hlgpu::TensorMmaOp>(user);
      if (!other)
        return isa<hlgpu::PushOp>(user) || (isa<hlgpu::PopOp>(user) && hlgpu::roleOf(user) == role);
      return buffer == right ? other.getLhs().front() != buffer &&
                                   other.getRhsTransposed() == mma.getRhsTransposed()
                             : other.getLhs().front() == buffer;
    };
    if (!llvm::all_of(buffer.getUsers(), agrees))
      return "an operand does not come straight from TMA, or has another use";
    for (hlgpu::PushOp push : pushesTo(buffer))
      if (Obstacle obstacle = protocolObstacle(push))
        return "an operand cannot be shared: " + *obstacle;
  }
  if (Obstacle obstacle = sharingObstacle(right))
    return "its right operand cannot be shared: " + *obstacle;
  return std::nullopt;
}

/// Has each CTA of a pair load and hold its own half of the tile along `axis`.
static void halve(Value queue, size_t axis) {
  RankedTensorType whole = hlgpu::allocOf(queue).getType().getTile();
  SmallVector<int64_t> shape(whole.getShape());
  shape[axis] /= 2;
  queue.setType(hlgpu::BufferType::get(queue.getContext(), whole.clone(shape)));
  for (hlgpu::PushOp push : pushesTo(queue)) {
    ImplicitLocOpBuilder b(push.getLoc(), push);
    Value half = hl::constantI64(b, push.getLoc(), shape[axis]);
    OpOperand &offset = push.getOffsetsMutable()[push.getDims()[axis]];
    offset.set(arith::AddIOp::create(
        b, offset.get(), arith::MulIOp::create(b, hlgpu::ClusterRankOp::create(b), half)));
    push.getExtentsMutable()[axis].set(half);
  }
}

/// Every MMA of a kernel must be a pair's, or none. Says whether they are.
static bool pair(hlgpu::LaunchOp launch) {
  SmallVector<hlgpu::TensorMmaOp> mmas;
  launch.walk([&](hlgpu::TensorMmaOp mma) { mmas.push_back(mma); });
  for (hlgpu::TensorMmaOp mma : mmas) {
    if (Obstacle obstacle = pairingObstacle(mma)) {
      giveReason(mma, "it does not use CTA pairs: " + *obstacle);
      return false;
    }
  }
  for (hlgpu::TensorMmaOp mma : mmas) {
    giveReason(mma, "it uses CTA pairs, in which each CTA holds half of the right operand");
    if (Value right = mma.getRhs().front(); !hlgpu::allocOf(right).getSharing())
      halve(right, mma.getRhsTransposed() ? 0 : 1);
    for (Value buffer : buffersOf(mma.getOperation()))
      hlgpu::allocOf(buffer).setSharing(hlgpu::Sharing::Paired);
  }
  return !mmas.empty();
}

/// Says whether it has found any load to multicast.
static bool multicast(hlgpu::LaunchOp launch) {
  // Each CTA's part must start a swizzle atom.
  constexpr int64_t leastPartBytes = 1024;
  bool isFound = false;
  for (auto queue : launch.getOps<hlgpu::AllocOp>()) {
    SmallVector<hlgpu::PushOp> pushes = pushesTo(queue);
    Obstacle obstacle = sharingObstacle(queue);
    if (!obstacle && hl::tileBytes(queue.getType().getTile()) <
                         leastPartBytes * static_cast<int64_t>(launch.getCluster()))
      obstacle = "its tile has less than 1 KiB for each CTA";
    for (hlgpu::PushOp push : pushes)
      giveReason(push, obstacle ? "it is not multicast: " + *obstacle
                                : "it is multicast: each CTA of a cluster loads a part for all");
    if (!obstacle && !pushes.empty()) {
      queue.setSharing(hlgpu::Sharing::Multicast);
      isFound = true;
    }
  }
  return isFound;
}

namespace {
struct ShareQueues : impl::ShareQueuesBase<ShareQueues> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      if (launch.getCluster() > 1 && !hl::contains<hlgpu::ClusterBarrierOp>(launch) &&
          !launch.isPaired() && !pair(launch) && !multicast(launch))
        emitRemark(launch.getLoc()) << "num_ctas gains nothing: no load that the CTAs of a cluster "
                                       "have in common can be multicast by TMA";
  }
};
} // namespace

} // namespace tilec
