// The shapes of tiles, and the operations that change them.
#include "trace/tracer.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

namespace tilec::trace {

Axis Tracer::axisOf(Value size, StringRef what, StringRef advice) {
  if (auto block = outside(size).getDefiningOp<hl::BlockOp>())
    return Axis::tuned(block.getIndex());
  int64_t value = fixedValue(size, what, advice);
  if (value < 1 || value > hl::maxTileElements)
    fail("{0} must be between 1 and {1}, not {2}", what, hl::maxTileElements, value);
  return {value};
}

std::pair<SmallVector<Axis>, SmallVector<Value>>
Tracer::readAxes(ArrayRef<dsl::detail::Extent> shape) {
  SmallVector<Axis> axes;
  SmallVector<Value> extents;
  for (const Term &entry : shape) {
    bool isRange = entry.kind == Term::Kind::Range;
    const char *what = "a tile's size";
    axes.push_back(isRange ? range(entry).axis : axisOf(readIndex(entry, what), what));
    extents.push_back(isRange ? range(entry).extent : nullptr);
  }
  return {axes, extents};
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

SmallVector<Value> Tracer::extentOperands(ArrayRef<Value> extents, ArrayRef<Axis> axes) {
  SmallVector<Value> operands;
  for (auto [extent, axis] : llvm::zip(extents, axes))
    operands.push_back(extentOperand(extent, axis));
  return operands;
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

Value Tracer::coordinates(ArrayRef<Axis> axes, size_t axis, Value begin) {
  Value line = make<hl::IndexOp>(tileType(axes[axis], builder.getI64Type()), begin,
                                 extentOperand(nullptr, axes[axis]));
  SmallVector<Axis> alone(axes.size(), Axis{1});
  alone[axis] = axes[axis];
  return broadcast(reshape({line, {nullptr}}, alone), axes).value;
}

Traced Tracer::zeroPadded(const Traced &tile) {
  if (llvm::all_of(tile.extents, std::logical_not()))
    return tile;
  Traced zeros = broadcast(readAs(Term(0), tile.element()), tile.axes());
  return {make<hl::MaskOp>(tile.value, zeros.value, extentOperands(tile.extents, tile.axes())),
          zeros.extents};
}

Traced Tracer::slice(Traced tile, size_t axis, Value begin, Axis length) {
  SmallVector<Axis> axes = tile.axes();
  Value extent = extentOperand(std::exchange(tile.extents[axis], nullptr), axes[axis]);
  axes[axis] = length;
  tile.value = make<hl::SliceOp>(tileType(axes, tile.element()), tile.value, axis, begin, extent);
  return tile;
}

Value Tracer::take(const Traced &tile, ArrayRef<Axis> axes, ValueRange indices) {
  return make<hl::TakeOp>(tileType(axes, tile.element()), tile.value, indices,
                          extentOperands(tile.extents, tile.axes()));
}

/// Any reshape that leaves the `first` and the last `kept` axes alone, as a gather: each element of
/// the result works out its place in row-major order, and from that its place in the source.
static Value regroup(Tracer &t, const Traced &x, ArrayRef<Axis> to, size_t first, size_t kept) {
  SmallVector<Axis> from = x.axes();
  auto lanes = [&](size_t axis) {
    return t.wrap({t.coordinates(to, axis, t.constant(0)), SmallVector<Value>(to.size())});
  };
  dsl::Value flat = 0;
  for (size_t axis = first; axis + kept < to.size(); ++axis)
    flat = flat * to[axis].size + lanes(axis);
  SmallVector<Value> indices(from.size());
  for (size_t axis = from.size(); axis-- > 0;) {
    if (axis < first || axis + kept >= from.size()) {
      indices[axis] = t.read(lanes(axis < first ? axis : axis + to.size() - from.size())).value;
    } else {
      indices[axis] = t.broadcast(t.read(flat % from[axis].size), to).value;
      flat /= from[axis].size;
    }
  }
  return t.take(x, to, indices);
}

Traced Tracer::permute(const Traced &x, ArrayRef<int64_t> order) {
  Type type = tileType(applyPermutation(x.axes(), order), x.element());
  return {make<hl::TransposeOp>(type, x.value, order), applyPermutation(x.extents, order)};
}

/// The result's shape, with the size that -1 stands for worked out.
static SmallVector<Axis> readNewShape(Tracer &t, const Traced &x,
                                      ArrayRef<dsl::detail::Extent> shape) {
  auto isOpen = [](const Term &e) { return e.kind == Term::Kind::Integer && e.integer == -1; };
  size_t open = llvm::find_if(shape, isOpen) - shape.begin();
  SmallVector<dsl::detail::Extent> entries(shape);
  if (open < shape.size())
    entries[open] = 1;
  SmallVector<Axis> axes = t.readAxes(entries).first;
  auto fixedElements = [&](ArrayRef<Axis> list) {
    t.tileType(list, x.element());
    int64_t count = 1;
    for (Axis axis : list)
      count *= axis.isTuned() ? 1 : axis.size;
    return count;
  };
  if (open < shape.size())
    axes[open].size = std::max<int64_t>(fixedElements(x.axes()) / fixedElements(axes), 1);
  if (fixedElements(x.axes()) != fixedElements(axes))
    t.fail("cannot reshape {0} to {1}: the numbers of elements differ", t.describe(x.axes()),
           t.describe(axes));
  return axes;
}

} // namespace tilec::trace

using namespace tilec::trace;

dsl::Value dsl::full(std::initializer_list<detail::Extent> shape, const Term &value, DType dtype) {
  Tracer &t = Tracer::at(value.site);
  Traced scalar = t.readAs(value, t.typeOf(dtype));
  if (tilec::hl::isTile(scalar.value))
    t.fail("hl::full needs a scalar, not {0}", t.describe(scalar.value.getType()));
  auto [axes, extents] = t.readAxes(shape);
  return t.wrap({t.reshape(scalar, axes).value, extents});
}

dsl::Value dsl::fullLike(const Term &model, const Term &value) {
  Tracer &t = Tracer::at(model.site);
  Traced x = t.read(model), scalar = t.readAs(value, x.element());
  if (tilec::hl::isTile(scalar.value))
    t.fail("hl::fullLike needs a scalar, not {0}", t.describe(scalar.value.getType()));
  return t.wrap({t.reshape(scalar, x.axes()).value, x.extents});
}

dsl::Value dsl::arange(const Term &length) { return slice({0, length.site}, length).index({}); }

dsl::Value dsl::Value::T(Site site) const {
  Tracer &t = Tracer::at(site);
  Traced x = t.read(*this);
  if (x.extents.size() < 2)
    t.fail("T() needs at least two axes, but this is {0}", t.describe(x.value.getType()));
  auto order = llvm::to_vector(llvm::seq<int64_t>(x.extents.size()));
  std::iter_swap(order.rbegin(), order.rbegin() + 1);
  return t.wrap(t.permute(x, order));
}

dsl::Value dsl::permute(const Term &operand, std::initializer_list<int> axes) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  std::string name = t.describe(x.value.getType());
  llvm::SmallVector<int64_t> order;
  for (int axis : axes)
    order.push_back(t.axisNumber(axis, x.extents.size(), "permute", name));
  if (order.size() != x.extents.size() || !mlir::isPermutationVector(order))
    t.fail("hl::permute needs each axis of {0} once, but is given [{1:$[, ]}]", name,
           llvm::make_range(axes.begin(), axes.end()));
  return t.wrap(order.empty() ? x : t.permute(x, order));
}

dsl::Value dsl::reshape(const Term &operand, std::initializer_list<detail::Extent> shape) {
  Tracer::SameLine line(operand.site);
  Tracer &t = line.t;
  Traced x = t.read(operand);
  llvm::SmallVector<Axis> wanted = readNewShape(t, x, shape);
  auto squeezed = [](llvm::ArrayRef<Axis> axes) {
    return llvm::filter_to_vector(axes, [](Axis axis) { return !axis.isUnit(); });
  };
  auto from = squeezed(x.axes()), to = squeezed(wanted);
  if (from == to)
    return t.wrap(t.reshape(x, wanted));
  x = t.reshape(x, from);

  // The axes at either end that stay as they are keep their extents.
  size_t first = std::ranges::mismatch(from, to).in1 - from.begin(), kept = 0;
  while (first + kept < std::min(from.size(), to.size()) &&
         from.rbegin()[kept] == to.rbegin()[kept])
    ++kept;
  for (llvm::ArrayRef<Axis> axes : {llvm::ArrayRef(from), llvm::ArrayRef(to)})
    if (llvm::any_of(axes.drop_front(first).drop_back(kept), std::mem_fn(&Axis::isTuned)))
      t.fail("cannot reshape {0} to {1}: a tuned axis cannot be split, merged or moved; give its "
             "loop a fixed block",
             t.describe(from), t.describe(to));
  Traced result{{}, llvm::SmallVector<mlir::Value>(to.size())};
  std::copy_n(x.extents.begin(), first, result.extents.begin());
  std::copy_n(x.extents.rbegin(), kept, result.extents.rbegin());

  mlir::Type type = t.tileType(to, x.element());
  if (tilec::hl::ReshapeOp::canReshape(x.value.getType(), type)) {
    bool isWhole = llvm::all_of(llvm::ArrayRef(x.extents).drop_front(first).drop_back(kept),
                                std::logical_not());
    result.value = t.make<tilec::hl::ReshapeOp>(type, isWhole ? x.value : t.zeroPadded(x).value);
  } else {
    result.value = regroup(t, x, to, first, kept);
  }
  return t.wrap(t.reshape(result, wanted));
}

dsl::Value dsl::detail::join(const Value *tiles, size_t count, int axis, bool addsAxis, Site site) {
  Tracer::SameLine line(site);
  Tracer &t = line.t;
  const char *verb = addsAxis ? "stack along" : "concatenate along";
  if (count == 0)
    t.fail("there are no tiles to join");
  llvm::SmallVector<Traced> parts;
  llvm::SmallVector<Axis> axes;
  int64_t length = 0;
  for (const Value &tile : llvm::ArrayRef(tiles, count)) {
    Traced x = t.read(tile);
    llvm::SmallVector<Axis> own = x.axes();
    axis = t.axisNumber(axis, own.size() + addsAxis, verb, t.describe(x.value.getType()));
    if (addsAxis)
      own.insert(own.begin() + axis, Axis{1});
    if (own[axis].isTuned())
      t.fail("cannot concatenate along a tuned axis: give its loop a fixed block");
    parts.push_back(t.reshape(x, own));
    length += std::exchange(own[axis], Axis{1}).size;
    if (parts.size() > 1 && own != axes)
      t.fail("cannot join {0} and {1}: their other axes must be the same",
             t.describe(t.read(tiles[0]).value.getType()), t.describe(x.value.getType()));
    axes = own;
  }

  axes[axis] = {length};
  Value lanes = t.wrap(
      {t.coordinates(axes, axis, t.constant(0)), llvm::SmallVector<mlir::Value>(axes.size())});
  mlir::Type element = parts[0].element();
  for (const Traced &part : parts)
    element = t.commonType(element, part.element());
  Value joined;
  int64_t begin = 0;
  for (Traced &part : parts) {
    part = t.convert(part, element);
    int64_t size = part.axes()[axis].size;
    Value placed = t.wrap(size == 1 ? t.broadcast(part, axes)
                                    : t.slice(part, axis, t.constant(-begin), axes[axis]));
    joined = begin ? where(lanes >= begin, placed, joined) : placed;
    begin += size;
  }
  return joined;
}
