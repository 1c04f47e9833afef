#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec::hlgpu {

layout::SwizzleAtoms AllocOp::getAtoms() {
  RankedTensorType tile = getType().getTile();
  auto columns = static_cast<uint32_t>(tile.getShape().back());
  return {static_cast<uint32_t>(tile.getNumElements() / columns), columns,
          hl::elementBytes(tile.getElementType()), static_cast<uint32_t>(*getSwizzleWidth())};
}

// A swizzle assumes that the buffer starts at the first bank, and an atom has 8 rows.
int64_t AllocOp::getAlignment() {
  return getTensorMemory() ? 32 * tensorColumnBytes
                           : std::max<int64_t>(128, 8 * getSwizzleWidth().value_or(0));
}

int64_t AllocOp::getSlotBytes() {
  RankedTensorType tile = getType().getTile();
  int64_t bytes = hl::tileBytes(tile);
  // A matrix of 64 rows leaves half of each column idle.
  if (getTensorMemory() && tile.getDimSize(0) == 64)
    bytes *= 2;
  return llvm::alignTo(bytes, getSwizzleWidth() || isQueue() ? getAlignment() : 16);
}

LogicalResult AllocOp::verify() {
  RankedTensorType tile = getType().getTile();
  if (!tile.hasStaticShape() || !llvm::isPowerOf2_64(tile.getNumElements()) || tile.getEncoding())
    return emitOpError("slots must have sizes that are powers of two, and no layout");
  if (getTensorMemory() && (tile.getRank() != 2 || tile.getDimSize(0) < 64))
    return emitOpError("needs a matrix of at least 64 rows for tensor memory");
  if (getSwizzleWidth() && !llvm::is_contained({0, 32, 64, 128}, *getSwizzleWidth()))
    return emitOpError("has a swizzle width of ")
           << *getSwizzleWidth() << " bytes, not 0, 32, 64 or 128";
  if (isQueue() != (getConsumers() && !getConsumers()->empty()))
    return emitOpError("needs both a producer and consumers, or neither");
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

bool fills(Operation *op, Value buffer) {
  return isa<WriteOp, CountOp, CopyAsyncOp, PushOp, TensorMmaOp>(op) &&
         hasEffect<MemoryEffects::Write>(op, buffer);
}

Completion completionOf(Operation *op) {
  if (isa<CopyAsyncOp>(op))
    return Completion::Copies;
  return isa<TensorMmaOp>(op) ? Completion::Mmas : Completion::Threads;
}

void useSlot(Operation *op, Value buffer, Value slot) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<ReadOp, WriteOp, CopyAsyncOp>(
          [&](auto access) { access.getSlotMutable().assign(slot); })
      .Case<MmaOp, TensorMmaOp>([&](auto mma) {
        if (mma.getLhs().front() == buffer)
          mma.getLhsSlotMutable().assign(slot);
        if (mma.getRhs().front() == buffer)
          mma.getRhsSlotMutable().assign(slot);
      });
  auto mma = dyn_cast<TensorMmaOp>(op);
  if (mma && mma.getAcc() == buffer)
    mma.getAccSlotMutable().assign(slot);
  if (mma && llvm::is_contained(mma.getScales(), buffer))
    (mma.getScales().front() == buffer ? mma.getLhsScalesSlotMutable()
                                       : mma.getRhsScalesSlotMutable())
        .assign(slot);
}

bool isReadByThreads(Value buffer, RoleOp role) {
  return !isInTensorMemory(buffer) && llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    return isa<ReadOp>(user) && roleOf(user) == role;
  });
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
