#include "dialects/hl/access.h"
#include "dialects/hl/signature.h"

namespace tilec::hl {

static bool areSizes(ValueRange values, LeafReader readLeaf = nullptr) {
  return llvm::all_of(values, [&](Value v) { return sizeExpression(v, readLeaf).has_value(); });
}

static LogicalResult verifySizes(Operation *op, TensorType type, ValueRange sizes,
                                 LeafReader readLeaf = nullptr) {
  if (sizes.size() != type.getRank())
    return op->emitOpError("has ") << sizes.size() << " sizes for rank " << type.getRank();
  if (!areSizes(sizes, readLeaf))
    return op->emitOpError("sizes must be arithmetic on sizes");
  return success();
}

LogicalResult TensorOp::verify() {
  bool isScratch = getRole() == Role::Scratch;
  if (getZeroed() && !isScratch && getRole() != Role::Output)
    return emitOpError("cannot be zeroed: it is neither an output nor scratch");
  if (!getStrides().empty() && (isScratch || getStrides().size() != getSizes().size()))
    return emitOpError("needs a stride for each size, or none, and scratch takes none");
  for (auto [axis, value] : llvm::enumerate(getStrides())) {
    auto stride = value.getDefiningOp<StrideOp>();
    if (isStrided() ? !stride || stride.getName() != (getName() + ".stride" + Twine(axis)).str()
                    : !areSizes(value))
      return emitOpError("strides must be arithmetic on sizes, or each its own hl.stride");
  }
  return verifySizes(*this, getType(), getSizes(), isScratch ? LeafReader(readTuned) : nullptr);
}

bool canView(Value tensor) {
  return !tensor.getDefiningOp<NarrowOp>() && stridesOf(tensor).empty() &&
         areSizes(sizesOf(tensor));
}

LogicalResult ViewOp::verify() {
  if (!argumentOf(getSource()))
    return emitOpError("source must be an argument or a view");
  if (!canView(getSource()))
    return emitOpError("source must be dense, with a shape that no config changes");
  if (getSource().getType().getElementType() != getType().getElementType())
    return emitOpError("cannot change the element type");
  return verifySizes(*this, getType(), getSizes());
}

LogicalResult NarrowOp::verify() {
  if (!argumentOf(getSource()))
    return emitOpError("source must be an argument or a view");
  if (getAxis() >= getType().getRank())
    return emitOpError("narrows axis ")
           << getAxisAttr().getInt() << " of a tensor of rank " << getType().getRank();
  return success();
}

static LogicalResult verifyIndices(Indexed op) {
  auto access = cast<Access>(op.getOperation());
  if (op.getIndices().size() != op.getIndexed().size())
    return op->emitOpError("needs one index for each indexed dimension");
  int64_t previous = -1;
  for (int64_t dim : op.getIndexed()) {
    if (dim <= previous || dim >= std::ssize(access.getOffsets()) ||
        llvm::is_contained(access.getDims(), dim))
      return op->emitOpError("indexed dimensions must increase, be below the rank and not be dims");
    previous = dim;
  }
  for (Value operand : op->getOperands())
    if (isTile(operand) && axesOf(operand.getType()) != axesOf(access.getTileType()))
      return op->emitOpError("indices and mask must have the tile's shape");
  return success();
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
  auto indexed = dyn_cast<Indexed>(op);
  for (int64_t dim : dims) {
    if (indexed && dim == noDim)
      continue;
    if (dim <= previous || dim >= tensor.getRank())
      return op->emitOpError("dims must increase and be below the rank, ") << tensor.getRank();
    previous = dim;
  }
  if (tile.getElementType() != tensor.getElementType())
    return op->emitOpError("moves ")
           << tile.getElementType() << ", but the tensor holds " << tensor.getElementType();
  if (TensorOp argument = argumentOf(access.getTensor());
      argument.getRole() == Role::Input && writes(access))
    return op->emitOpError("writes to the input '") << argument.getName() << "'";
  return indexed ? verifyIndices(indexed) : success();
}

LogicalResult AtomicOp::verify() {
  if ((getUpdate() == Update::Cas) != (getExpected() && getExpected().getType() == getType()) ||
      (getUpdate() != Update::Cas && getExpected()))
    return emitOpError("takes an expected tile, of the value's type, for cas and nothing else");
  if (llvm::is_contained({Update::And, Update::Or, Update::Xor}, getUpdate()) &&
      isa<FloatType>(getType().getElementType()))
    return emitOpError("needs integers for ") << stringifyUpdate(getUpdate());
  if (getUpdate() == Update::Wait &&
      (!getType().getElementType().isSignlessInteger() || !getAcquires() || getReleases()))
    return emitOpError("can wait only on signed integers, and then acquires and does not release");
  return success();
}

} // namespace tilec::hl
