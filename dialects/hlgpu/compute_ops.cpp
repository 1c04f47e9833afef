#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

LogicalResult ConvertOp::verify() {
  if (!hasLayout(getSource().getType()) || !hasLayout(getType()))
    return emitOpError("needs a layout on both sides");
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

layout::MmaShape MmaOp::getMmaShape() {
  RankedTensorType lhs = hl::tileTypeOf(getLhs().front());
  return {static_cast<uint32_t>(lhs.getDimSize(0)), static_cast<uint32_t>(getType().getDimSize(1)),
          static_cast<uint32_t>(lhs.getDimSize(1)), hl::elementBytes(lhs.getElementType()),
          getEngine() == hl::Engine::Sync};
}

LogicalResult MmaOp::verify() {
  if (getLhs().empty() || getLhs().size() != getRhs().size() ||
      !llvm::all_equal(getLhs().getTypes()) || !llvm::all_equal(getRhs().getTypes()))
    return emitOpError("needs one or more products of the same types");
  RankedTensorType lhs = hl::tileTypeOf(getLhs().front()), rhs = hl::tileTypeOf(getRhs().front());
  if (lhs.getDimSize(1) != rhs.getDimSize(0) || lhs.getElementType() != rhs.getElementType() ||
      lhs.getDimSize(0) != getType().getDimSize(0) || rhs.getDimSize(1) != getType().getDimSize(1))
    return emitOpError("cannot add ") << lhs << " times " << rhs << " to " << getType();

  layout::MmaShape shape = getMmaShape();
  if (getDepth() > shape.k)
    return emitOpError("depth ") << getDepth() << " is past the contracted size, " << shape.k;
  if (shape.k < shape.step())
    return emitOpError("contracts ") << shape.k << " elements, but one step takes " << shape.step();
  if (!shape.tensorCores && !lhs.getElementType().isF32())
    return emitOpError("needs f32 operands for fma");
  if (!hasLayout(getType()))
    return success();
  Layout acc = layoutOf(getType());
  if (!shape.acceptsAccumulator(acc) || lhs != withLayout(lhs, shape.lhs(acc)) ||
      rhs != withLayout(rhs, shape.rhs(acc)))
    return emitOpError("layouts are not those that its engine takes");
  return success();
}

} // namespace tilec::hlgpu
