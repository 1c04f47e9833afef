#include "dialects/hl/access.h"
#include "passes/analysis/tma.h"
#include "passes/gpu/lookahead.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <llvm/ADT/MapVector.h>

namespace tilec {

#define GEN_PASS_DEF_BUFFERLOADS
#include "passes/passes.h.inc"

namespace {

class LoadBufferer {
public:
  explicit LoadBufferer(hlgpu::RoleOp role) : b(role.getLoc(), role), role(role) {}
  void buffer(hl::Access load);

private:
  Value queueFor(hl::LoadOp load);
  Value copy(hl::Access load);

  ImplicitLocOpBuilder b;
  hlgpu::RoleOp role;
  Facts facts;
  /// The latest push to each queue.
  llvm::MapVector<Value, hlgpu::PushOp> pushes;
};

struct BufferLoads : impl::BufferLoadsBase<BufferLoads> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      LoadBufferer bufferer(role);
      role.walk([&](hl::Access access) {
        if (!hl::writes(access) && hlgpu::isAsync(hlgpu::transportOf(access)))
          bufferer.buffer(access);
      });
    });
    eraseDeadOps(getOperation());
  }
};

} // namespace

/// A loop leaves its queues empty, so what follows it can use them. A queue has one depth and one
/// producer, so two loops share it only if their configs agree on those.
static bool canFollow(hl::LoadOp load, hlgpu::PushOp push) {
  Operation *loop = load->getParentOp(), *earlier = push->getParentOp();
  if (!hl::isTunedLoop(earlier) || push.getTileType() != load.getType())
    return false;
  if (earlier->getBlock() == load->getBlock())
    return push.getTensor() == load.getTensor();
  return hl::isTunedLoop(loop) && !earlier->isAncestor(loop) && !loop->isAncestor(earlier) &&
         hl::numStagesOf(earlier) == hl::numStagesOf(loop) &&
         hl::flagAround(push, hl::warpSpecialize).value_or(true) ==
             hl::flagAround(load, hl::warpSpecialize).value_or(true);
}

Value LoadBufferer::queueFor(hl::LoadOp load) {
  for (auto [queue, push] : pushes)
    if (push.getTensor() == load.getTensor() && canFollow(load, push))
      return queue;
  // A cluster may share one tensor's tiles and not another's, and a tensor that the launch also
  // writes would keep its queue from the producer warp.
  if (role.getParentOp().getCluster() == 1 && !hl::isStoredIn(role, load.getTensor()))
    for (auto [queue, push] : pushes)
      if (!hl::isStoredIn(role, push.getTensor()) && canFollow(load, push))
        return queue;
  b.setInsertionPointToStart(role->getBlock());
  auto queue = hlgpu::AllocOp::create(b, load.getType());
  queue.setProducerAttr(role.getNameAttr());
  queue.setConsumersAttr(b.getArrayAttr(role.getNameAttr()));
  return queue;
}

Value LoadBufferer::copy(hl::Access load) {
  // With a cache hint, ptxas 13 may give cp.async a descriptor that it never sets, which faults.
  if (auto plain = dyn_cast<hl::LoadOp>(*load); plain && plain.getEviction())
    emitRemark(load.getLoc()) << "this load is prefetched, so its eviction policy has no effect";
  b.setInsertionPoint(loopOf(load));
  Value buffer = hlgpu::AllocOp::create(b, load.getTileType());
  b.setInsertionPoint(load);
  auto gather = dyn_cast<hl::GatherOp>(*load);
  hlgpu::CopyAsyncOp::create(b, load.getTensor(), load.getOffsets(), load.getDims(),
                             load.getExtents(), gather ? gather.getIndices() : ValueRange(),
                             gather ? gather.getIndexed() : ArrayRef<int64_t>(),
                             gather ? gather.getMask() : nullptr, buffer, /*slot=*/nullptr,
                             facts.alignedWidth(load), /*enabled=*/nullptr);
  return buffer;
}

void LoadBufferer::buffer(hl::Access load) {
  b.setLoc(load.getLoc());
  Operation *next = load->getNextNode();
  // If its condition is not known ahead, the load is made regardless, and only the read is not.
  if (loopOf(load) && !lookaheadObstacle(load))
    if (Operation *point = speculationPoint(load); point != load)
      hoistBefore(load, point);

  RankedTensorType type = load.getTileType();
  Value tile;
  if (hlgpu::transportOf(load) == hlgpu::Transport::CpAsync) {
    Value buffer = copy(load);
    b.setInsertionPoint(next);
    tile = hlgpu::ReadOp::create(b, type, buffer, nullptr);
  } else {
    auto plain = cast<hl::LoadOp>(*load);
    SmallVector<Value> extents = tmaExtents(load, facts);
    Value queue = queueFor(plain);
    b.setInsertionPoint(load);
    pushes[queue] = hlgpu::PushOp::create(b, load.getTensor(), load.getOffsets(), load.getDims(),
                                          extents, queue, nullptr, plain.getEvictionAttr());
    Value slot = hlgpu::PopOp::create(b, b.getI32Type(), queue);
    b.setInsertionPoint(next);
    tile = hlgpu::ReadOp::create(b, type, queue, slot);
    if (!canStopInTime(load, facts))
      tile = hl::MaskOp::create(b, tile, TileBuilder(load).filled(type, 0), load.getExtents());
  }
  load->replaceAllUsesWith(ValueRange(tile));
  load.erase();
}

} // namespace tilec
