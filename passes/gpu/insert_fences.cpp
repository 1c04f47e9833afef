#include "dialects/hlgpu/protocol.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_INSERTFENCES
#include "passes/passes.h.inc"

static void insertFences(Block &block) {
  OpBuilder b(block.getParentOp());
  // One fence, after the last of them, serves all the writes that the async proxy has yet to see.
  Operation *unfenced = nullptr;
  auto fenceWrites = [&] {
    if (Operation *write = std::exchange(unfenced, nullptr)) {
      b.setInsertionPointAfter(write);
      hlgpu::ProxyFenceOp::create(b, write->getLoc());
    }
  };
  for (Operation &op : block) {
    if (hlgpu::endsFenceRegion(&op))
      fenceWrites();
    if (hlgpu::needsProxyFenceAfter(&op))
      unfenced = &op;
    if (auto release = dyn_cast<hlgpu::ReleaseOp>(op); release && hlgpu::overtakesReads(release)) {
      b.setInsertionPoint(release);
      hlgpu::ProxyFenceOp::create(b, release.getLoc());
    }
  }
  fenceWrites();
}

namespace {
struct InsertFences : impl::InsertFencesBase<InsertFences> {
  void runOnKernel() override {
    getOperation().walk([](Block *block) { insertFences(*block); });
  }
};
} // namespace

} // namespace tilec
