// What a list of subscripts names, and the subscripts of tiles.
#include "dialects/hl/access.h"
#include "trace/tracer.h"

namespace tilec::trace {

using dsl::detail::Subscript;

Place Tracer::locate(StringRef subject, size_t rank, ArrayRef<Subscript> subscripts,
                     function_ref<std::pair<Axis, Value>(size_t)> whole) {
  size_t given = llvm::count_if(subscripts, [](auto &s) { return s.kind != Term::Kind::NewAxis; });
  if (given != rank)
    fail("{0} has rank {1}, but is given {2} subscripts besides newaxis: give one for each axis, "
         "with hl::all for a whole one",
         subject, rank, given);

  auto isIndexTile = [&](const Term &term) {
    return term.kind == Term::Kind::Value && hl::isTile(read(term).value);
  };
  SmallVector<Traced> indices;
  for (const Term &subscript : llvm::make_filter_range(subscripts, isIndexTile)) {
    Traced index = read(subscript);
    if (isa<FloatType>(index.element()) || index.element().isInteger(1))
      fail("a tile that is a subscript must hold integers, not {0}: for a mask, use hl::load, "
           "hl::store or hl::where",
           describe(index.value.getType()));
    indices.push_back(convert(index, builder.getI64Type()));
  }
  SmallVector<Value> indexExtents = align(indices);

  Place place;
  auto addAxis = [&](int64_t dim, Axis axis, Value extent) {
    place.dims.push_back(dim);
    place.axes.push_back(axis);
    place.boxAxes.push_back(axis);
    place.extents.push_back(extent);
  };
  size_t firstIndexAxis = 0;
  for (const Term &subscript : subscripts) {
    int64_t dim = place.offsets.size();
    if (subscript.kind == Term::Kind::NewAxis) {
      place.axes.push_back({1});
    } else if (subscript.kind == Term::Kind::All) {
      auto [axis, extent] = whole(dim);
      addAxis(dim, axis, extent);
      place.whole.push_back(dim);
      place.offsets.push_back(constant(0));
    } else if (subscript.kind == Term::Kind::Range) {
      RangeInfo info = range(subscript);
      addAxis(dim, info.axis, info.extent);
      place.offsets.push_back(info.begin);
    } else if (isIndexTile(subscript)) {
      if (place.indexed.empty()) {
        firstIndexAxis = place.boxAxes.size();
        for (auto [axis, extent] : llvm::zip(indices[0].axes(), indexExtents))
          addAxis(hl::noDim, axis, extent);
      }
      place.indexed.push_back(dim);
      place.offsets.push_back(constant(0));
    } else {
      place.offsets.push_back(readIndex(subscript, "a subscript that is no range"));
    }
  }
  for (const Traced &index : indices) {
    SmallVector<Axis> axes(place.boxAxes.size(), Axis{1});
    llvm::copy(index.axes(), axes.begin() + firstIndexAxis);
    place.indices.push_back(broadcast(reshape(index, axes), place.boxAxes).value);
  }
  return place;
}

Traced Tracer::fit(Traced value, const Place &place, StringRef what) {
  // As in NumPy, leading axes of size 1 may be dropped.
  SmallVector<Axis> axes = value.axes();
  while (axes.size() > place.axes.size() && axes.front().isUnit())
    axes.erase(axes.begin());
  if (broadcastAxes(axes, place.axes) != place.axes)
    fail("cannot {0} of shape {1} to a subscript of shape {2}", what, describe(value.axes()),
         describe(place.axes));
  value = reshape(broadcast(reshape(value, axes), place.axes), place.boxAxes);
  return broadcast(value, place.boxAxes);
}

dsl::Value Tracer::wrap(Traced value, Place place) {
  value = reshape(std::move(value), place.axes);
  dsl::detail::Handle handle = declare(place.unpacked ? unpack(value, *place.unpacked) : value);
  variables[handle.id].place = places.size();
  places.push_back(std::move(place));
  return dsl::Value(handle);
}

/// The box's axis that runs along `dim`, if there is one.
static std::optional<size_t> axisAlong(const Place &place, int64_t dim) {
  const int64_t *found = llvm::find(place.dims, dim);
  return found == place.dims.end() ? std::nullopt : std::optional(found - place.dims.begin());
}

static Traced readPart(Tracer &t, Traced tile, const Place &place) {
  if (!place.indices.empty()) {
    SmallVector<Value> indices;
    const Value *next = place.indices.begin();
    for (auto [dim, offset] : llvm::enumerate(place.offsets)) {
      if (std::optional<size_t> axis = axisAlong(place, dim))
        indices.push_back(t.coordinates(place.boxAxes, *axis, offset));
      else if (llvm::is_contained(place.indexed, dim))
        indices.push_back(*next++);
      else
        indices.push_back(t.broadcast({offset}, place.boxAxes).value);
    }
    return {t.take(tile, place.boxAxes, indices), place.extents};
  }

  for (auto [dim, offset] : llvm::enumerate(place.offsets)) {
    if (llvm::is_contained(place.whole, dim))
      continue;
    std::optional<size_t> axis = axisAlong(place, dim);
    tile = t.slice(tile, dim, offset, axis ? place.boxAxes[*axis] : Axis{1});
    tile.extents[dim] = axis ? place.extents[*axis] : nullptr;
  }
  return t.reshape(tile, place.boxAxes);
}

/// Puts the value where the part is, in a tile of the variable's shape, and selects between the
/// two.
static void updatePart(Tracer &t, const Place &place, const Term &term) {
  if (!place.indices.empty())
    t.fail("a tile cannot be assigned to through a tile of indices: compare them with hl::arange "
           "and use hl::where, or scatter to a tensor");
  Term variable(Term::Kind::Value, place.variable, t.site);
  Traced old = t.read(variable), given = t.readAs(term, old.element());
  Traced value = t.fit(given, place, "assign a value");
  SmallVector<Axis> axes = old.axes(), spread(axes.size(), Axis{1});
  if (axes.empty())
    return t.assign(place.variable, t.wrap(t.reshape(value, axes)));
  for (auto [dim, axis] : llvm::zip(place.dims, place.boxAxes))
    spread[dim] = axis;
  Traced placed = hl::isTile(given.value) ? t.zeroPadded(t.reshape(value, spread)) : given;

  Value inside = t.broadcast(t.read(Term(true)), axes).value;
  for (auto [dim, offset] : llvm::enumerate(place.offsets)) {
    std::optional<size_t> axis = axisAlong(place, dim);
    bool isWhole = llvm::is_contained(place.whole, dim);
    if (isWhole && !value.extents[*axis])
      continue;
    Value back = t.make<arith::SubIOp>(t.constant(0), offset);
    Value extent = axis ? t.shorter(place.extents[*axis], value.extents[*axis]) : nullptr;
    Value within =
        t.make<arith::CmpIOp>(arith::CmpIPredicate::ult, t.coordinates(axes, dim, back),
                              t.broadcast({t.extentOperand(extent, spread[dim])}, axes).value);
    inside = t.make<arith::AndIOp>(inside, within);
    if (!isWhole && !spread[dim].isUnit() && hl::isTile(placed.value))
      placed = t.slice(placed, dim, back, axes[dim]);
  }
  old.value = t.make<arith::SelectOp>(inside, t.broadcast(placed, axes).value, old.value);
  t.assign(place.variable, t.wrap(old));
}

} // namespace tilec::trace

using namespace tilec::trace;

dsl::Value dsl::Value::subscript(std::initializer_list<Subscript> subscripts,
                                 bool assignable) const {
  Tracer &t = Tracer::at(subscripts.begin()->site);
  Traced x = t.read(*this);
  Place place = t.locate(t.describe(x.value.getType()), x.extents.size(), subscripts,
                         [&](size_t dim) { return std::pair(x.axes()[dim], x.extents[dim]); });
  place.variable = assignable ? id : -1;
  return t.wrap(readPart(t, x, place), place);
}

void dsl::Value::store(const Term &value) const {
  Tracer &t = Tracer::at(value.site);
  int number = t.variables[id].place;
  if (number < 0 || (!t.places[number].tensor && t.places[number].variable < 0))
    t.fail("this is a temporary, so assigning to it would change nothing; assign to a variable, or "
           "to one subscript of a tensor or of a variable that is not const");
  // This fails if the subscript was made in a loop that has ended, and keeps any from changing it.
  t.outside(t.read(*this).value);
  const Place &place = t.places[number];
  if (place.tensor)
    t.store(place, value, true);
  else
    updatePart(t, place, value);
}
