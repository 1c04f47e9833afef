#include "dialects/hl/access.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_BUFFERSTORES
#include "passes/passes.h.inc"

namespace {

class StoreBufferer {
public:
  explicit StoreBufferer(hlgpu::RoleOp role) : b(role.getLoc(), role), top(role.getBody()) {}
  void buffer(hl::Access store);

private:
  Value bufferFor(hl::Access store);
  hlgpu::DrainOp drainIn(Block *block, Value buffer);

  ImplicitLocOpBuilder b;
  Block *top;
  Facts facts;
  /// A block in a loop has one drain before its first store, and the role has one at its end.
  DenseMap<Block *, hlgpu::DrainOp> drains;
  SmallVector<hlgpu::StoreAsyncOp> copies;
};

struct BufferStores : impl::BufferStoresBase<BufferStores> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      StoreBufferer bufferer(role);
      role.walk([&](hl::Access store) {
        if (hl::writes(store) && hlgpu::transportOf(store) == hlgpu::Transport::Tma)
          bufferer.buffer(store);
      });
    });
  }
};

} // namespace

/// The pieces of a loop that has been split take turns with one buffer.
Value StoreBufferer::bufferFor(hl::Access store) {
  Operation *loop = store->getParentOp();
  for (hlgpu::StoreAsyncOp copy : copies) {
    Operation *earlier = copy->getParentOp();
    auto isInLoop = [&](Operation *user) { return loop->isAncestor(user); };
    if (isa<scf::ForOp>(loop) && isa<scf::ForOp>(earlier) &&
        earlier->getBlock() == loop->getBlock() && copy.getTensor() == store.getTensor() &&
        copy.getTileType() == store.getTileType() &&
        llvm::none_of(copy.getBuffer().getUsers(), isInLoop))
      return copy.getBuffer();
  }
  b.setInsertionPoint(top->findAncestorOpInBlock(*store));
  return hlgpu::AllocOp::create(b, store.getTileType());
}

hlgpu::DrainOp StoreBufferer::drainIn(Block *block, Value buffer) {
  hlgpu::DrainOp &drain = drains[block];
  if (!drain)
    drain = hlgpu::DrainOp::create(b, ValueRange());
  if (!llvm::is_contained(drain.getBuffers(), buffer))
    drain.getBuffersMutable().append(buffer);
  return drain;
}

void StoreBufferer::buffer(hl::Access store) {
  b.setLoc(store.getLoc());
  bool adds = isa<hl::AtomicOp>(*store);
  Value buffer = bufferFor(store);
  b.setInsertionPointToEnd(top);
  drainIn(top, buffer);
  SmallVector<Value> extents = tmaExtents(store, facts);
  b.setInsertionPoint(store);
  for (auto loop = store->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>()) {
    hlgpu::DrainOp drain = drainIn(store->getBlock(), buffer);
    // Iterations of a sequential loop may store to one place, and the last must win.
    if (!adds && !hl::hasIndependentIterations(loop) && !isApartInEachIteration(store, loop))
      drain.setOrdered(true);
  }
  hlgpu::WriteOp::create(b, hl::tileOf(store), buffer);
  copies.push_back(hlgpu::StoreAsyncOp::create(b, buffer, store.getTensor(), store.getOffsets(),
                                               store.getDims(), extents, adds));
  if (auto subtiles = hl::configOf<hl::SubtileConfigAttr>(store))
    hl::setConfig(copies.back(), subtiles);
  store.erase();
}

} // namespace tilec
