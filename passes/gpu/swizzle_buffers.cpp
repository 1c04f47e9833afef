#include "layout/shared.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SWIZZLEBUFFERS
#include "passes/passes.h.inc"

/// The width of the buffer's swizzle atoms, if TMA or an MMA reaches it.
static std::optional<int64_t> chooseSwizzleWidth(hlgpu::AllocOp alloc) {
  RankedTensorType tile = alloc.getType().getTile();
  if (llvm::none_of(alloc->getUsers(),
                    llvm::IsaPred<hlgpu::AnyMma, hlgpu::PushOp, hlgpu::StoreAsyncOp>))
    return std::nullopt;
  int64_t bytes = hl::elementBytes(tile.getElementType()), columns = tile.getShape().back();
  int64_t width = std::min<int64_t>(columns * bytes, 128);
  // An instruction's columns must start an atom.
  for (Operation *user : alloc->getUsers())
    if (auto mma = dyn_cast<hlgpu::AnyMma>(user);
        mma && llvm::is_contained(mma.getRight().parts, alloc.getResult()) &&
        !mma.getRight().isKMajor())
      width = std::min(width, bytes * columnsAtOnce(mma));
  // An atom's columns must be neighbours in the tensor too.
  for (Operation *user : alloc->getUsers())
    if (auto store = dyn_cast<hlgpu::StoreAsyncOp>(user); store && store.getSkipped())
      width = std::min(width, bytes << std::countr_zero(store.getSkipped()));
  // A swizzle spreads eight rows over the banks. A matrix operand has as many.
  return width < 32 || tile.getNumElements() / columns < 8 ? 0 : width;
}

/// A whole warp must take part, which threads that hold copies would not. Wider elements have not
/// gained from it where the buffer's order is free to suit plain stores.
static bool suitsStmatrix(RankedTensorType tile, bool hasAtoms) {
  return !hlgpu::layoutOf(tile).copyMask() &&
         (hl::elementBytes(tile.getElementType()) == 2 || hasAtoms);
}

namespace {
struct SwizzleBuffers : impl::SwizzleBuffersBase<SwizzleBuffers> {
  void runOnKernel() override {
    bool hasStmatrix = getTarget().hasStmatrix;
    getOperation().walk([&](hlgpu::AllocOp alloc) {
      if (alloc.getTensorMemory())
        return;
      std::optional<int64_t> width = chooseSwizzleWidth(alloc);
      for (Operation *user : alloc->getUsers())
        if (auto write = dyn_cast<hlgpu::WriteOp>(user))
          write.setMatrix(hasStmatrix &&
                          suitsStmatrix(write.getValue().getType(), width.has_value()));
      if (width) {
        alloc.setSwizzleWidth(width);
        return alloc.setSwizzle(llvm::to_vector_of<int32_t>(alloc.getAtoms().swizzle()));
      }
      using Kind = layout::SharedUse::Kind;
      SmallVector<layout::SharedUse> uses;
      for (Operation *user : alloc->getUsers()) {
        if (auto read = dyn_cast<hlgpu::ReadOp>(user))
          uses.push_back(
              {hlgpu::layoutOf(read.getType()), read.getRank() ? Kind::RemoteRead : Kind::Read});
        else if (auto write = dyn_cast<hlgpu::WriteOp>(user))
          uses.push_back({hlgpu::layoutOf(write.getValue()),
                          write.getMatrix() ? Kind::MatrixWrite : Kind::Write});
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
