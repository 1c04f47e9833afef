#include "dialects/hl/dialect.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

namespace tilec::hl {

LogicalResult ReshapeOp::verify() {
  auto squeezed = [](Type type) {
    return llvm::filter_to_vector(axesOf(type), [](Axis axis) { return !axis.isUnit(); });
  };
  if (squeezed(getSource().getType()) != squeezed(getType()))
    return emitOpError("can only add or remove axes of size 1");
  return success();
}

LogicalResult BroadcastOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType()), to = axesOf(getType());
  if (!llvm::all_of_zip(from, to, [](Axis a, Axis b) { return a == b || a.isUnit(); }))
    return emitOpError("can only grow axes of size 1");
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : OpFoldResult();
}

LogicalResult TransposeOp::verify() {
  SmallVector<Axis> from = axesOf(getSource().getType());
  SmallVector<int64_t> sorted(getOrder());
  llvm::sort(sorted);
  if (!llvm::equal(sorted, llvm::seq<int64_t>(from.size())))
    return emitOpError("order must be a permutation of the source's ") << from.size() << " axes";
  if (applyPermutation(from, getOrder()) != axesOf(getType()))
    return emitOpError("result does not have the source's axes in that order");
  return success();
}

LogicalResult MaskOp::verify() {
  if (static_cast<int64_t>(getExtents().size()) != getType().getRank())
    return emitOpError("needs an extent for each of the tile's ") << getType().getRank() << " axes";
  return success();
}

OpFoldResult MaskOp::fold(FoldAdaptor) {
  for (auto [extent, size] : llvm::zip(getExtents(), getType().getShape()))
    if (ShapedType::isDynamic(size) || getConstantIntValue(extent).value_or(0) < size)
      return {};
  return getValue();
}

LogicalResult ReduceOp::verify() {
  SmallVector<Axis> axes = axesOf(getSource().getType());
  if (getAxis() >= axes.size())
    return emitOpError("reduces axis ")
           << getAxisAttr().getInt() << " of a tile of rank " << axes.size();
  axes.erase(axes.begin() + getAxis());
  if (axes != axesOf(getType()))
    return emitOpError("result must have the source's other axes");
  return success();
}

LogicalResult DotOp::verify() {
  SmallVector<Axis> lhs = axesOf(getLhs().getType()), rhs = axesOf(getRhs().getType()),
                    acc = axesOf(getType());
  if (lhs[1] != rhs[0])
    return emitOpError("cannot multiply ") << getLhs().getType() << " by " << getRhs().getType();
  if (acc[0] != lhs[0] || acc[1] != rhs[1])
    return emitOpError("accumulator must have the rows of lhs and the columns of rhs");
  return success();
}

} // namespace tilec::hl
