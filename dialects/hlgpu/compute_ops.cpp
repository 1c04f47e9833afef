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

LogicalResult SortOp::verify() {
  auto shape = [](Value tile) { return hl::tileTypeOf(tile).getShape(); };
  auto element = [](Value tile) { return hl::tileTypeOf(tile).getElementType(); };
  if (getKeys().empty() || !llvm::all_equal(llvm::map_range(getKeys(), shape)) ||
      getAxis() >= shape(getKeys()[0]).size())
    return emitOpError("needs keys of one shape, and one of their axes");
  auto fits = [&](Value key, Value result) {
    SmallVector<int64_t> kept(shape(key));
    if (shape(result).size() == kept.size())
      kept[getAxis()] = std::min(kept[getAxis()], shape(result)[getAxis()]);
    return shape(result) == ArrayRef(kept) && shape(result) == shape(getResult(0)) &&
           element(result) == element(key);
  };
  if (!llvm::all_of_zip(getKeys(), getResults(), fits))
    return emitOpError("results must be like the keys, except that the axis may be shorter");
  return success();
}

RankedTensorType ExchangeOp::resultType(RankedTensorType keys, int64_t distance, bool halves) {
  if (!halves)
    return keys;
  return withLayout(RankedTensorType::get(keys.getNumElements() / 2, keys.getElementType()),
                    layoutOf(keys).without(distance));
}

LogicalResult ExchangeOp::verify() {
  auto isDistributed = [](Value key) { return hasLayout(hl::tileTypeOf(key)); };
  if (getKeys().empty() || !llvm::all_of(getKeys(), isDistributed) ||
      !llvm::all_equal(llvm::map_range(getKeys(), [](Value key) { return layoutOf(key); })))
    return emitOpError("needs keys of one layout");
  Layout layout = layoutOf(getKeys()[0]);
  if (!std::has_single_bit(getDistance()) ||
      !(getDistance() & (layout.registerMask() | layout.laneMask())))
    return emitOpError("distance must be one bit of a position, which does not pick the warp");
  if (getDirection() && (!std::has_single_bit(getDirection()) || getDirection() == getDistance() ||
                         getDirection() >= layout.elements || getHalves()))
    return emitOpError("direction must be another bit of a position, and absent if it halves");
  auto expected = llvm::map_to_vector(getKeys(), [&](Value key) -> Type {
    return resultType(hl::tileTypeOf(key), getDistance(), getHalves());
  });
  if (!llvm::equal(getResultTypes(), expected))
    return emitOpError("results must be ") << expected;
  return success();
}

} // namespace tilec::hlgpu
