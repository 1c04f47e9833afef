#include "dialects/hl/access.h"
#include "dialects/hl/signature.h"

namespace tilec::hl {

static LogicalResult verifySizes(Operation *op, TensorType type, ValueRange sizes) {
  if (sizes.size() != type.getRank())
    return op->emitOpError("has ") << sizes.size() << " sizes for rank " << type.getRank();
  if (!llvm::all_of(sizes, [](Value size) { return sizeExpression(size).has_value(); }))
    return op->emitOpError("sizes must be arithmetic on sizes");
  return success();
}

LogicalResult TensorOp::verify() { return verifySizes(*this, getType(), getSizes()); }

LogicalResult ViewOp::verify() {
  if (!argumentOf(getSource()))
    return emitOpError("source must be an argument or a view");
  if (getSource().getType().getElementType() != getType().getElementType())
    return emitOpError("cannot change the element type");
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult verifyAccess(Operation *op) {
  auto access = cast<Access>(op);
  auto tensor = cast<TensorType>(access.getTensor().getType());
  RankedTensorType tile = access.getTileType();
  if (!argumentOf(access.getTensor()))
    return op->emitOpError("tensor must be an argument or a view");
  if (access.getOffsets().size() != tensor.getRank())
    return op->emitOpError("has ")
           << access.getOffsets().size() << " offsets for a tensor of rank " << tensor.getRank();
  ArrayRef<int64_t> dims = access.getDims();
  if (std::ssize(dims) != tile.getRank() || access.getExtents().size() != dims.size())
    return op->emitOpError("needs a dimension and an extent for each of the tile's ")
           << tile.getRank() << " axes";
  int64_t previous = -1;
  for (int64_t dim : dims) {
    if (dim <= previous || dim >= tensor.getRank())
      return op->emitOpError("dims must increase and be below the rank, ") << tensor.getRank();
    previous = dim;
  }
  if (tile.getElementType() != tensor.getElementType())
    return op->emitOpError("moves ")
           << tile.getElementType() << ", but the tensor holds " << tensor.getElementType();
  return success();
}

LogicalResult StoreOp::verify() {
  TensorOp argument = argumentOf(getTensor());
  if (argument.getRole() == Role::Input)
    return emitOpError("writes to the input '") << argument.getName() << "'";
  return success();
}

} // namespace tilec::hl
