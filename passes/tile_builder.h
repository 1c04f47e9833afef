#pragma once

#include "dialects/hl/dialect.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec {

/// Builds arithmetic on tiles of static shape, just before an op and at its line.
struct TileBuilder : ImplicitLocOpBuilder {
  explicit TileBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value i64(int64_t value) { return hl::constantI64(*this, getLoc(), value); }
  /// `scalar` in each element of a value that is shaped like `like`.
  Value splat(Type like, Value scalar) {
    if (!isa<RankedTensorType>(like))
      return scalar;
    return hl::SplatOp::create(*this, hl::withElement(like, scalar.getType()), scalar);
  }
  /// A value of `type` that is `number` in each element.
  Value filled(Type type, double number) {
    Type element = getElementTypeOrSelf(type);
    // What stands for zero in e8m0, which has none, is its least number.
    if (element.isUnsignedInteger() || (hl::isE8m0(element) && number == 0))
      return as<hl::BitcastOp>(element,
                               filled(hl::withElement(type, hl::bitsTypeOf(element)), number));
    if (isa<FloatType>(element))
      return splat(type, arith::ConstantOp::create(*this, getFloatAttr(element, number)));
    return splat(type, arith::ConstantIntOp::create(*this, element, static_cast<int64_t>(number)));
  }
  /// Converts to another element type with `Op`.
  template <typename Op>
  Value as(Type element, Value value) {
    return Op::create(*this, hl::withElement(value.getType(), element), value);
  }
  /// Applies `Op` to a value and a number.
  template <typename Op>
  Value with(Value value, double number) {
    return createOrFold<Op>(value, filled(value.getType(), number));
  }
  /// Compares integers. `right` may be a scalar.
  Value is(arith::CmpIPredicate predicate, Value left, Value right) {
    return arith::CmpIOp::create(*this, predicate, left,
                                 hl::isTile(right) ? right : splat(left.getType(), right));
  }
  Value where(Value condition, Value ifTrue, Value ifFalse) {
    return arith::SelectOp::create(*this, condition, ifTrue, ifFalse);
  }
  /// The conjunction of conditions, of which the first may be null.
  Value both(Value first, Value second) {
    return first ? arith::AndIOp::create(*this, first, second) : second;
  }

  Value reshape(Value tile, ArrayRef<int64_t> shape) {
    RankedTensorType type = hl::tileTypeOf(tile).clone(shape);
    return type == tile.getType() ? tile : hl::ReshapeOp::create(*this, type, tile);
  }
  Value broadcast(Value tile, ArrayRef<int64_t> shape) {
    return createOrFold<hl::BroadcastOp>(hl::tileTypeOf(tile).clone(shape), tile);
  }
  /// Each element's position along `axis`, plus `begin`.
  Value coordinates(ArrayRef<int64_t> shape, size_t axis, Value begin = nullptr) {
    Value line = hl::IndexOp::create(*this, RankedTensorType::get(shape[axis], getI64Type()),
                                     begin ? begin : i64(0), i64(shape[axis]));
    SmallVector<int64_t> alone(shape.size(), 1);
    alone[axis] = shape[axis];
    return broadcast(reshape(line, alone), shape);
  }
};

/// One step of a reduction, on scalars or tiles.
inline Value combine(ImplicitLocOpBuilder &b, hl::Combiner combiner, Value x, Value y) {
  bool real = isa<FloatType>(getElementTypeOrSelf(x));
  if (combiner == hl::Combiner::Sum)
    return real ? b.createOrFold<arith::AddFOp>(x, y) : b.createOrFold<arith::AddIOp>(x, y);
  if (combiner == hl::Combiner::Max)
    return real ? b.createOrFold<arith::MaximumFOp>(x, y) : b.createOrFold<arith::MaxSIOp>(x, y);
  return real ? b.createOrFold<arith::MinimumFOp>(x, y) : b.createOrFold<arith::MinSIOp>(x, y);
}

/// What reducing no elements gives.
inline TypedAttr identityOf(hl::Combiner combiner, Type element) {
  bool isMax = combiner == hl::Combiner::Max;
  if (combiner == hl::Combiner::Sum)
    return Builder(element.getContext()).getZeroAttr(element);
  if (auto real = dyn_cast<FloatType>(element))
    return FloatAttr::get(real, APFloat::getInf(real.getFloatSemantics(), isMax));
  unsigned width = element.getIntOrFloatBitWidth();
  return IntegerAttr::get(element, isMax ? APInt::getSignedMinValue(width)
                                         : APInt::getSignedMaxValue(width));
}
inline TypedAttr identityOf(hl::ReduceOp reduce) {
  return identityOf(reduce.getCombiner(), reduce.getType().getElementType());
}

} // namespace tilec
