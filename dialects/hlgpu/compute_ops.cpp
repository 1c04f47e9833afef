#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

LogicalResult ConvertOp::verify() {
  if (!hasLayout(getSource().getType()) || !hasLayout(getType()))
    return emitOpError("needs a layout on both sides");
  return success();
}

RankedTensorType SubtileOp::resultType(RankedTensorType source, uint32_t skipped) {
  SmallVector<int64_t> shape(source.getShape());
  shape.back() >>= std::popcount(skipped);
  return withLayout(RankedTensorType::get(shape, source.getElementType()),
                    layoutOf(source).without(skipped));
}

LogicalResult SubtileOp::verify() {
  RankedTensorType source = getSource().getType();
  if (!hasLayout(source) || source.getRank() == 0 || getFirst() & ~getSkipped() ||
      getSkipped() & ~(layoutOf(source).registerMask() & (source.getShape().back() - 1)))
    return emitOpError("must fix bits of a column's number that the source's layout gives to "
                       "registers");
  if (RankedTensorType expected = resultType(source, getSkipped()); expected != getType())
    return emitOpError("result must be ") << expected;
  return success();
}

RankedTensorType WarpReduceOp::resultType(RankedTensorType source, int64_t axis) {
  Layout layout = layoutOf(source);
  uint32_t along = layout::axisMask(source.getShape(), axis);
  SmallVector<int64_t> shape(source.getShape());
  shape[axis] = int64_t{1} << std::popcount(along & layout.warpMask());
  return withLayout(RankedTensorType::get(shape, source.getElementType()),
                    layout.without(along & ~layout.warpMask()));
}

LogicalResult WarpReduceOp::verify() {
  RankedTensorType source = getSource().getType();
  if (!hasLayout(source) || getAxis() >= source.getShape().size())
    return emitOpError("needs a source with a layout, and one of its axes");
  if (RankedTensorType expected = resultType(source, getAxis()); expected != getType())
    return emitOpError("result must be ") << expected;
  return success();
}

} // namespace tilec::hlgpu
