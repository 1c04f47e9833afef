#include "passes/analysis/tma.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_BUFFERSTORES
#include "passes/passes.h.inc"

/// A block in a loop has one drain before its first store, and the role has one at its end.
using Drains = DenseMap<Block *, hlgpu::DrainOp>;

static void buffer(hl::StoreOp store, Drains &drains, Facts &facts) {
  Block *top = hlgpu::roleOf(store).getBody();
  ImplicitLocOpBuilder b(store.getLoc(), top->findAncestorOpInBlock(*store));
  Value buffer = hlgpu::AllocOp::create(b, store.getTileType());
  auto drainIn = [&](Block *block) {
    hlgpu::DrainOp &drain = drains[block];
    if (!drain)
      drain = hlgpu::DrainOp::create(b, ValueRange());
    if (!llvm::is_contained(drain.getBuffers(), buffer))
      drain.getBuffersMutable().append(buffer);
    return drain;
  };
  b.setInsertionPointToEnd(top);
  drainIn(top);
  SmallVector<Value> extents = tmaExtents(store, facts);
  b.setInsertionPoint(store);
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

namespace {
struct BufferStores : impl::BufferStoresBase<BufferStores> {
  void runOnKernel() override {
    Drains drains;
    Facts facts;
    getOperation().walk([&](hl::StoreOp store) {
      if (hlgpu::transportOf(store) == hlgpu::Transport::Tma)
        buffer(store, drains, facts);
    });
  }
};
} // namespace

} // namespace tilec
