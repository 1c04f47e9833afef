#include "layout/shared.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SWIZZLEBUFFERS
#include "passes/passes.h.inc"

namespace {
struct SwizzleBuffers : impl::SwizzleBuffersBase<SwizzleBuffers> {
  void runOnOperation() override {
    getOperation().walk([](hlgpu::AllocOp alloc) {
      using Kind = layout::SharedUse::Kind;
      SmallVector<layout::SharedUse> uses;
      for (Operation *user : alloc->getUsers()) {
        if (auto read = dyn_cast<hlgpu::ReadOp>(user))
          uses.push_back({hlgpu::layoutOf(read.getType()), Kind::Read});
        else if (auto write = dyn_cast<hlgpu::WriteOp>(user))
          uses.push_back({hlgpu::layoutOf(write.getValue()), Kind::Write});
        else if (auto copy = dyn_cast<hlgpu::CopyAsyncOp>(user))
          uses.push_back({hlgpu::layoutOf(copy), Kind::Copy});
      }
      if (uses.empty())
        return alloc.erase();
      int bytes = hl::elementBytes(alloc.getType().getTile().getElementType());
      alloc.setSwizzle(llvm::to_vector_of<int32_t>(layout::chooseSwizzle(uses, bytes)));
    });
  }
};
} // namespace

} // namespace tilec
