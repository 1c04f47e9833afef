// The shapes of tiles, and the operations that change them.
#include "trace/tracer.h"

namespace tilec::trace {

Axis Tracer::fixedAxis(Value size, StringRef what) {
  int64_t value = fixedValue(size, what);
  if (value < 1 || value > hl::maxTileElements)
    fail("{0} must be between 1 and {1}, not {2}", what, hl::maxTileElements, value);
  return {value};
}

RankedTensorType Tracer::tileType(ArrayRef<Axis> axes, Type element) {
  int64_t elements = 1;
  for (Axis axis : axes) {
    elements *= axis.isTuned() ? 1 : axis.size;
    if (elements > hl::maxTileElements)
      fail("a tile of shape {0} has more than {1} elements: loop over it with hl::tile",
           describe(axes), hl::maxTileElements);
  }
  return hl::tileType(axes, element);
}

Value Tracer::extentOperand(Value extent, Axis axis) {
  if (extent)
    return extent;
  return axis.isTuned() ? blocks[axis.block] : constant(axis.size);
}

Value Tracer::shorter(Value a, Value b) {
  if (a && b && a != b)
    return make<arith::MinSIOp>(a, b);
  return a ? a : b;
}

std::optional<SmallVector<Axis>> Tracer::broadcastAxes(ArrayRef<Axis> a, ArrayRef<Axis> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  SmallVector<Axis> axes(a);
  for (auto [axis, other] : llvm::zip(llvm::reverse(axes), llvm::reverse(b))) {
    if (axis.isUnit())
      axis = other;
    else if (!other.isUnit() && axis != other)
      return std::nullopt;
  }
  return axes;
}

Traced Tracer::reshape(Traced from, ArrayRef<Axis> axes) {
  if (ArrayRef<Axis>(from.axes()) == axes && hl::isTile(from.value) != axes.empty())
    return from;
  RankedTensorType type = tileType(axes, from.element());
  if (!hl::isTile(from.value))
    return broadcast(from, axes);

  // A unit axis is always whole, so the extents of the others are all that there is to keep.
  SmallVector<Value> kept;
  for (auto [axis, extent] : llvm::zip(from.axes(), from.extents))
    if (!axis.isUnit())
      kept.push_back(extent);
  Traced to{from.value.getType() == type ? from.value : make<hl::ReshapeOp>(type, from.value)};
  size_t next = 0;
  for (Axis axis : axes)
    to.extents.push_back(axis.isUnit() ? nullptr : kept[next++]);
  if (axes.empty())
    to.value = make<hl::ItemOp>(to.element(), to.value);
  return to;
}

Traced Tracer::broadcast(const Traced &from, ArrayRef<Axis> axes) {
  RankedTensorType type = tileType(axes, from.element());
  if (!hl::isTile(from.value))
    return {make<hl::SplatOp>(type, from.value), SmallVector<Value>(axes.size())};
  SmallVector<Axis> padded(axes.size() - from.extents.size(), Axis{1});
  llvm::append_range(padded, from.axes());
  Traced to = reshape(from, padded);
  if (to.value.getType() != type)
    to.value = make<hl::BroadcastOp>(type, to.value);
  return to;
}

static dsl::Value reduce(hl::Combiner combiner, const Term &operand, int axis) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  SmallVector<Axis> axes = x.axes();
  int rank = axes.size();
  if (axis < -rank || axis >= rank)
    t.fail("cannot reduce axis {0} of {1}, which has rank {2}", axis, t.describe(x.value.getType()),
           rank);
  axis = (axis + rank) % rank;

  if (x.element().isInteger(1))
    x = t.convert(x, t.builder.getI32Type());
  else if (combiner == hl::Combiner::Sum && isa<FloatType>(x.element()))
    x = t.convert(x, t.builder.getF32Type());
  Value extent = t.extentOperand(x.extents[axis], axes[axis]);
  axes.erase(axes.begin() + axis);
  x.extents.erase(x.extents.begin() + axis);
  x.value = t.make<hl::ReduceOp>(t.tileType(axes, x.element()), combiner, x.value, axis, extent);
  return t.wrap(t.reshape(x, axes));
}

static dsl::Value dot(const Term &left, const Term &right, const Term &accumulator,
                      std::optional<dsl::Precision> precision) {
  Tracer &t = Tracer::at(left.site);
  for (const Term &term : {left, right})
    if (Traced x = t.read(term); x.extents.size() != 2 || !isa<FloatType>(x.element()))
      t.fail("hl::dot needs tiles of floats with two axes, not {0}", t.describe(x.value.getType()));
  Type element = t.commonType(left, right);
  Traced a = t.readAs(left, element), b = t.readAs(right, element);
  if (a.axes()[1] != b.axes()[0])
    t.fail("hl::dot cannot multiply {0} by {1}: the columns of the first must be the rows of the "
           "second",
           t.describe(a.axes()), t.describe(b.axes()));

  SmallVector<Axis> axes{a.axes()[0], b.axes()[1]};
  Traced acc = t.readAs(accumulator, t.builder.getF32Type());
  if (t.broadcastAxes(acc.axes(), axes) != axes)
    t.fail("the product has shape {0}, but the accumulator has {1}", t.describe(axes),
           t.describe(acc.axes()));
  acc = t.broadcast(acc, axes);
  Value depth = t.extentOperand(t.shorter(a.extents[1], b.extents[0]), a.axes()[1]);
  auto op = t.make<hl::DotOp>(a.value, b.value, acc.value, depth, nullptr);
  static_assert(static_cast<int>(dsl::tf32) == static_cast<int>(hl::Precision::Tf32));
  if (precision)
    op.setPrecision(static_cast<hl::Precision>(*precision));
  return t.wrap(
      {op, {t.shorter(a.extents[0], acc.extents[0]), t.shorter(b.extents[1], acc.extents[1])}});
}

} // namespace tilec::trace

using namespace tilec::trace;
using tilec::hl::Combiner;

dsl::Value dsl::full(std::initializer_list<detail::Extent> shape, const Term &value, DType dtype) {
  Tracer &t = Tracer::at(value.site);
  Traced scalar = t.readAs(value, t.typeOf(dtype));
  if (tilec::hl::isTile(scalar.value))
    t.fail("hl::full needs a scalar, not {0}", t.describe(scalar.value.getType()));
  llvm::SmallVector<Axis> axes;
  llvm::SmallVector<mlir::Value> extents;
  for (const Term &entry : shape) {
    bool isRange = entry.kind == Term::Kind::Range;
    const char *what = "a tile's size";
    axes.push_back(isRange ? t.range(entry.integer).axis
                           : t.fixedAxis(t.readIndex(entry, what), what));
    extents.push_back(isRange ? t.range(entry.integer).extent : nullptr);
  }
  return t.wrap({t.reshape(scalar, axes).value, extents});
}

dsl::Value dsl::Value::subscript(std::initializer_list<detail::Subscript> subscripts) const {
  Tracer &t = Tracer::at(subscripts.begin()->site);
  Traced x = t.read(*this);
  llvm::SmallVector<Axis> from = x.axes(), to;
  size_t taken = 0;
  for (const Term &subscript : subscripts) {
    if (subscript.kind == Term::Kind::NewAxis)
      to.push_back({1});
    else if (subscript.kind != Term::Kind::All)
      t.fail("a tile's subscripts can only be hl::all and hl::newaxis; subscript the tensor to "
             "load a part of it");
    else if (taken++ < from.size())
      to.push_back(from[taken - 1]);
  }
  if (taken != from.size())
    t.fail("{0} has rank {1}, but is given {2} subscripts besides newaxis",
           t.describe(x.value.getType()), from.size(), taken);
  return t.wrap(t.reshape(x, to));
}

dsl::Value dsl::Value::T(Site site) const {
  Tracer &t = Tracer::at(site);
  Traced x = t.read(*this);
  llvm::SmallVector<Axis> axes = x.axes();
  if (axes.size() < 2)
    t.fail("T() needs at least two axes, but this is {0}", t.describe(x.value.getType()));
  auto order = llvm::to_vector(llvm::seq<int64_t>(axes.size()));
  auto swapLastTwo = [](auto &list) { std::iter_swap(list.rbegin(), list.rbegin() + 1); };
  swapLastTwo(order);
  swapLastTwo(axes);
  swapLastTwo(x.extents);
  x.value = t.make<tilec::hl::TransposeOp>(t.tileType(axes, x.element()), x.value, order);
  return t.wrap(x);
}

dsl::Value dsl::sum(const Term &x, int axis) { return reduce(Combiner::Sum, x, axis); }
dsl::Value dsl::amax(const Term &x, int axis) { return reduce(Combiner::Max, x, axis); }
dsl::Value dsl::amin(const Term &x, int axis) { return reduce(Combiner::Min, x, axis); }

dsl::Value dsl::dot(const Term &a, const Term &b) {
  return tilec::trace::dot(a, b, 0, std::nullopt);
}
dsl::Value dsl::dot(const Term &a, const Term &b, Precision precision) {
  return tilec::trace::dot(a, b, 0, precision);
}
dsl::Value dsl::dot(const Term &a, const Term &b, const Term &acc) {
  return tilec::trace::dot(a, b, acc, std::nullopt);
}
dsl::Value dsl::dot(const Term &a, const Term &b, const Term &acc, Precision precision) {
  return tilec::trace::dot(a, b, acc, precision);
}
