// Views, loads and stores.
#include "dialects/hl/access.h"
#include "trace/tracer.h"

namespace tilec::trace {

Value Tracer::tensor(int number) {
  if (number < 0)
    fail("this tensor is absent: no hl::input, hl::output or hl::inout was assigned to it");
  auto [value, home] = tensors[number];
  if (!scopes[home].open)
    fail("this view was made inside the loop at line {0}, which has ended",
         scopes[home].site.line());
  return value;
}

dsl::Tensor Tracer::addTensor(Value tensor) {
  tensors.emplace_back(tensor, scope);
  return dsl::Tensor({static_cast<int>(tensors.size() - 1)});
}

SmallVector<Value> Tracer::readShape(std::initializer_list<Term> shape) {
  SmallVector<Value> sizes;
  for (const Term &term : shape)
    if (!asSize(sizes.emplace_back(readIndex(term, "a tensor's size"))))
      fail("a tensor's size must be arithmetic on hl::dims");
  return sizes;
}

static Place locate(Tracer &t, Value tensor, ArrayRef<dsl::detail::Subscript> subscripts) {
  OperandRange sizes = hl::sizesOf(tensor);
  size_t given = llvm::count_if(subscripts, [](auto &s) { return s.kind != Term::Kind::NewAxis; });
  if (given != sizes.size())
    t.fail("'{0}' has rank {1}, but is given {2} subscripts", hl::argumentOf(tensor).getName(),
           sizes.size(), given);

  Place place;
  place.tensor = tensor;
  auto addAxis = [&](Axis axis, Value begin, Value extent) {
    place.dims.push_back(place.offsets.size());
    place.offsets.push_back(begin);
    place.axes.push_back(axis);
    place.boxAxes.push_back(axis);
    place.extents.push_back(extent);
  };
  for (const Term &subscript : subscripts) {
    if (subscript.kind == Term::Kind::NewAxis) {
      place.axes.push_back({1});
    } else if (subscript.kind == Term::Kind::All) {
      Axis axis = t.fixedAxis(sizes[place.offsets.size()], "an axis that hl::all takes");
      addAxis(axis, t.constant(0), nullptr);
    } else if (subscript.kind == Term::Kind::Range) {
      const RangeInfo &range = t.range(subscript.integer);
      addAxis(range.axis, range.begin, range.extent);
    } else {
      place.offsets.push_back(t.readIndex(subscript, "a subscript that is no range"));
    }
  }
  return place;
}

static SmallVector<Value> extentOperands(Tracer &t, const Place &place,
                                         ArrayRef<Value> valueExtents) {
  SmallVector<Value> extents;
  for (auto [i, axis] : llvm::enumerate(place.boxAxes))
    extents.push_back(t.extentOperand(t.shorter(place.extents[i], valueExtents[i]), axis));
  return extents;
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace ir = tilec::hl;

dsl::DType dsl::Tensor::dtype(Site site) const {
  auto type = mlir::cast<ir::TensorType>(Tracer::at(site).tensor(id).getType());
  return static_cast<DType>(*ir::dtypeOf(type.getElementType()));
}

dsl::Tensor dsl::Tensor::view(std::initializer_list<Term> shape, Site site) const {
  Tracer &t = Tracer::at(site);
  auto type = ir::TensorType::get(t.builder.getContext(), t.typeOf(dtype(site)), shape.size());
  return t.addTensor(t.make<ir::ViewOp>(type, t.tensor(id), t.readShape(shape), false));
}

// Whether the subscript is a load or a store is not known yet. An unused load is dropped later.
dsl::Access dsl::Tensor::subscript(std::initializer_list<detail::Subscript> subscripts) const {
  Tracer &t = Tracer::at(subscripts.begin()->site);
  mlir::Value tensor = t.tensor(id);
  if (t.scope == 0)
    t.fail("tensors can only be read and written inside an hl::tile or hl::grid loop");
  const Place &place = t.places.emplace_back(locate(t, tensor, subscripts));
  auto load =
      t.make<ir::LoadOp>(t.tileType(place.boxAxes, t.typeOf(dtype(t.site))), tensor, place.offsets,
                         place.dims, extentOperands(t, place, place.extents), nullptr, nullptr);
  return {t.declare(t.reshape({load, place.extents}, place.axes)),
          {static_cast<int>(t.places.size() - 1)}};
}

void dsl::Access::store(const Term &term) const {
  Tracer &t = Tracer::at(term.site);
  if (place < 0)
    t.fail("this is a copy of a loaded value, so assigning to it would store nothing; assign to "
           "the tensor's subscript itself");
  // Fails if the subscript was made in a loop that has ended.
  t.read(*this);
  const Place &box = t.places[place];
  ir::TensorOp argument = ir::argumentOf(box.tensor);
  if (argument.getRole() == ir::Role::Input)
    t.fail("'{0}' is an input, so it cannot be assigned to; declare it with hl::inout",
           argument.getName());

  Traced value = t.readAs(term, argument.getType().getElementType());
  // As in NumPy, leading axes of size 1 may be dropped.
  llvm::SmallVector<Axis> axes = value.axes();
  while (axes.size() > box.axes.size() && axes.front().isUnit())
    axes.erase(axes.begin());
  if (t.broadcastAxes(axes, box.axes) != box.axes)
    t.fail("cannot store a value of shape {0} to a subscript of shape {1}",
           t.describe(value.axes()), t.describe(box.axes));
  value = t.reshape(t.broadcast(t.reshape(value, axes), box.axes), box.boxAxes);
  value = t.broadcast(value, box.boxAxes);
  t.make<ir::StoreOp>(value.value, box.tensor, box.offsets, box.dims,
                      extentOperands(t, box, value.extents));
}
