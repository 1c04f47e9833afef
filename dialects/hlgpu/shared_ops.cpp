#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

int64_t AllocOp::getSlotBytes() {
  RankedTensorType tile = getType().getTile();
  return llvm::alignTo(tile.getNumElements() * hl::elementBytes(tile.getElementType()), 16);
}

LogicalResult AllocOp::verify() {
  RankedTensorType tile = getType().getTile();
  if (!tile.hasStaticShape() || !llvm::isPowerOf2_64(tile.getNumElements()) || tile.getEncoding())
    return emitOpError("slots must have sizes that are powers of two, and no layout");
  if (!getSwizzle())
    return success();
  std::vector<uint32_t> columns(getSwizzle()->begin(), getSwizzle()->end());
  int bits = llvm::Log2_64(tile.getNumElements());
  if (std::ssize(columns) != bits || layout::rank(columns) != bits ||
      llvm::any_of(columns, [&](uint32_t column) { return column >> bits; }))
    return emitOpError("swizzle must give each of the ")
           << tile.getNumElements() << " elements a place of its own";
  return success();
}

static LogicalResult verifySlotHolds(Operation *op, BufferType buffer, RankedTensorType tile) {
  if (buffer.getTile() != tile.dropEncoding())
    return op->emitOpError("moves ")
           << tile.dropEncoding() << ", but a slot holds " << buffer.getTile();
  return success();
}

LogicalResult WriteOp::verify() {
  return verifySlotHolds(*this, getBuffer().getType(), getValue().getType());
}

LogicalResult ReadOp::verify() { return verifySlotHolds(*this, getBuffer().getType(), getType()); }

LogicalResult CopyAsyncOp::verify() {
  uint64_t bytes = getWidth() * hl::elementBytes(getTileType().getElementType());
  if (bytes != 4 && bytes != 8 && bytes != 16)
    return emitOpError("moves ") << bytes << " bytes at a time, not 4, 8 or 16";
  return success();
}

} // namespace tilec::hlgpu
