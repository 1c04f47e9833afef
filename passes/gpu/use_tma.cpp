#include "dialects/hl/access.h"
#include "passes/analysis/tma.h"
#include "passes/gpu/engines.h"
#include "passes/passes.h"
#include "passes/reasons.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_USETMA
#include "passes/passes.h.inc"

/// Whether `wgmma` or `tcgen05` takes the tile as it is.
static bool feedsAsyncMma(Value tile) {
  return llvm::any_of(usesThroughTransposes(tile), [](OpOperand *use) {
    auto mma = dyn_cast<hlgpu::MmaOp>(use->getOwner());
    return mma && mma.getMmaShape().isAsync() && mma.getAcc() != use->get();
  });
}

namespace {

class Converter {
public:
  Converter(hlgpu::LaunchOp launch, const Target &target)
      : b(launch.getLoc(), launch), launch(launch), target(target) {}
  void run();

private:
  bool takes(hl::Access access, bool byDefault);
  SmallVector<Value> extentsFor(hl::Access access);
  Value queueFor(hl::LoadOp load);
  void convert(hl::LoadOp load);
  void convert(hl::StoreOp store);

  ImplicitLocOpBuilder b;
  hlgpu::LaunchOp launch;
  const Target &target;
  Facts facts;
  /// The latest push to each queue.
  llvm::MapVector<Value, hlgpu::PushOp> pushes;
  /// The one at the start of each loop that stores, and at the end of the launch.
  DenseMap<Block *, hlgpu::DrainOp> drains;
};

struct UseTma : impl::UseTmaBase<UseTma> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      Converter(launch, getTarget()).run();
  }
};

} // namespace

bool Converter::takes(hl::Access access, bool byDefault) {
  std::optional<bool> asked = hl::asksForTma(access);
  std::optional<std::string> obstacle = tmaObstacle(access, target, facts);
  bool wanted = asked.value_or(byDefault);
  giveReason(access, obstacle && (wanted || !asked) ? "not TMA, because " + *obstacle
                     : asked                        ? "as indexing asks"
                     : wanted                       ? "TMA is the default around wgmma and tcgen05"
                                                    : "the default; indexing could ask for TMA");
  if (!wanted)
    return false;
  // The variant for unaligned tensors is there to do without.
  if (obstacle && asked && hl::argumentOf(access.getTensor()).getAlignedBase())
    emitRemark(access.getLoc()) << "this access to '"
                                << hl::argumentOf(access.getTensor()).getName()
                                << "' uses pointers, not a tensor descriptor: " << *obstacle;
  return !obstacle;
}

/// All are whole but one that TMA must stop at, and can.
SmallVector<Value> Converter::extentsFor(hl::Access access) {
  auto extents = llvm::map_to_vector(access.getTileType().getShape(), [&](int64_t block) {
    return hl::constantI64(b, b.getLoc(), block);
  });
  if (canStopInTime(access, facts))
    for (size_t axis : raggedAxes(access, facts))
      extents[axis] = access.getExtents()[axis];
  return extents;
}

/// A loop leaves its queues empty, so what follows it can use them.
Value Converter::queueFor(hl::LoadOp load) {
  Operation *loop = load->getParentOp();
  for (auto [queue, push] : pushes) {
    Operation *earlier = push->getParentOp();
    bool isAlike =
        earlier != loop && earlier->getBlock() == loop->getBlock() &&
        hl::configOf<hl::LoopConfigAttr>(earlier) == hl::configOf<hl::LoopConfigAttr>(loop);
    if (hl::isTunedLoop(earlier) && (isAlike || earlier->getParentOp() == loop) &&
        push.getTensor() == load.getTensor() && push.getTileType() == load.getType())
      return queue;
  }
  b.setInsertionPointToStart(launch.getBody());
  auto queue = hlgpu::AllocOp::create(b, load.getType());
  queue.setQueue(true);
  return queue;
}

void Converter::convert(hl::LoadOp load) {
  b.setLoc(load.getLoc());
  Value queue = queueFor(load);
  b.setInsertionPoint(load);
  pushes[queue] = hlgpu::PushOp::create(b, load.getTensor(), load.getOffsets(), load.getDims(),
                                        extentsFor(load), queue, nullptr, load.getEvictionAttr());
  Value slot = hlgpu::PopOp::create(b, b.getI32Type(), queue);
  Value tile = hlgpu::ReadOp::create(b, load.getType(), queue, slot);
  if (!canStopInTime(load, facts))
    tile =
        hl::MaskOp::create(b, tile, TileBuilder(load).filled(load.getType(), 0), load.getExtents());
  load.replaceAllUsesWith(tile);
  load.erase();
}

void Converter::convert(hl::StoreOp store) {
  b.setLoc(store.getLoc());
  b.setInsertionPoint(launch.getBody()->findAncestorOpInBlock(*store));
  Value buffer = hlgpu::AllocOp::create(b, store.getTileType());
  auto drainIn = [&](Block *block) {
    hlgpu::DrainOp &drain = drains[block];
    if (!drain)
      drain = hlgpu::DrainOp::create(b, ValueRange());
    drain.getBuffersMutable().append(buffer);
    return drain;
  };
  b.setInsertionPointToEnd(launch.getBody());
  drainIn(launch.getBody());
  b.setInsertionPoint(store);
  SmallVector<Value> extents = extentsFor(store);
  for (auto loop = store->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>()) {
    hlgpu::DrainOp drain = drainIn(store->getBlock());
    // Iterations of a sequential loop may store to one place, and the last must win.
    if (!hl::hasIndependentIterations(loop) && !isApartInEachIteration(store, loop))
      drain.setOrdered(true);
  }
  hlgpu::WriteOp::create(b, store.getValue(), buffer);
  hlgpu::StoreAsyncOp::create(b, buffer, store.getTensor(), store.getOffsets(), store.getDims(),
                              extents);
  store.erase();
}

void Converter::run() {
  SmallVector<hl::LoadOp> loads;
  SmallVector<hl::StoreOp> stores;
  auto feeds = [&](hl::LoadOp load) {
    return feedsAsyncMma(load) && canStopInTime(load, facts) &&
           hl::asksForTma(load).value_or(true) && !tmaObstacle(load, target, facts);
  };
  DenseSet<Operation *> fed;
  launch.walk([&](hl::LoadOp load) {
    if (feeds(load))
      fed.insert(load->getParentOp());
  });
  launch.walk([&](hl::LoadOp load) {
    // Beside such a load, a ring of cp.async would cost the loop a barrier in each iteration.
    Operation *loop = load->getParentOp();
    bool isBeside = fed.contains(loop) && hl::numStagesOf(loop) > 1;
    if (takes(load, feeds(load) || (isBeside && canStopInTime(load, facts))))
      loads.push_back(load);
  });
  launch.walk([&](hl::Access access) {
    // A small tile is not worth the trip through shared memory.
    bool isLarge = access.getTileType().getNumElements() >= 8 * launch.getThreads();
    if (!isa<hl::LoadOp>(*access) &&
        takes(access, !fed.empty() && isLarge && isa<hl::StoreOp>(*access)))
      stores.push_back(cast<hl::StoreOp>(*access));
  });
  for (hl::LoadOp load : loads)
    convert(load);
  for (hl::StoreOp store : stores)
    convert(store);
}

} // namespace tilec
