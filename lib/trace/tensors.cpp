// Views, loads, stores and atomics.
#include "dialects/hl/access.h"
#include "trace/tracer.h"

namespace tilec::trace {

Value Tracer::tensor(int number) {
  if (number < 0)
    fail("this tensor is absent: no hl::input, hl::output or hl::inout was assigned to it");
  return tensors[number];
}

dsl::Tensor Tracer::addTensor(Value tensor) {
  tensors.push_back(tensor);
  return dsl::Tensor({static_cast<int>(tensors.size() - 1)});
}

SmallVector<Value> Tracer::readShape(std::initializer_list<Term> shape, StringRef what,
                                     bool mayBeTuned) {
  SmallVector<Value> sizes;
  for (const Term &term : shape)
    if (!asSize(sizes.emplace_back(readIndex(term, what)),
                mayBeTuned ? hl::LeafReader(hl::readTuned) : nullptr))
      fail("{0} must be arithmetic on hl::dims", what);
  return sizes;
}

static Value sizeOf(Value tensor, size_t dim) {
  for (hl::NarrowOp narrow; (narrow = tensor.getDefiningOp<hl::NarrowOp>());
       tensor = narrow.getSource())
    if (narrow.getAxis() == dim)
      return narrow.getLength();
  return hl::sizesOf(tensor)[dim];
}

static std::string nameOf(Value tensor) {
  return "'" + hl::argumentOf(tensor).getName().str() + "'";
}

static Type elementOf(Value tensor) {
  return cast<hl::TensorType>(tensor.getType()).getElementType();
}

/// Whether each byte holds two elements along that axis.
static bool isPackedAxis(Tracer &t, Value tensor, size_t dim) {
  return t.packedLengths.contains(tensor) && dim + 1 == hl::sizesOf(tensor).size();
}

/// The tensor's subscript that `variable` is, for `function` to access.
static const Place &placeOf(Tracer &t, const Term &variable, StringRef function) {
  int number = t.variables[variable.integer].place;
  if (number < 0 || !t.places[number].tensor)
    t.fail("the first argument of {0} must be a tensor's subscript itself, such as x[i]", function);
  t.outside(t.read(variable).value);
  return t.places[number];
}

namespace {
/// Gathers the operands of one access, whose elements are those that all of them have.
struct AccessBuilder {
  AccessBuilder(Tracer &t, const Place &place, const Term &maskTerm)
      : t(t), place(place), extents(place.extents) {
    if (maskTerm.kind != Term::Kind::Bool || !maskTerm.integer)
      mask = add(t.readCondition(maskTerm, "a mask"), "apply a mask");
  }

  Value add(const Traced &operand, StringRef what) {
    Traced fitted = t.fit(operand, place, what);
    for (auto [shared, own] : llvm::zip(extents, fitted.extents))
      shared = t.shorter(shared, own);
    return fitted.value;
  }
  Value addWritten(const Term &value) {
    if (hl::argumentOf(place.tensor).getRole() == hl::Role::Input)
      t.fail("{0} is an input, so it cannot be assigned to; declare it with hl::inout",
             nameOf(place.tensor));
    return add(t.readAs(value, elementOf(place.tensor)), "store a value");
  }
  SmallVector<Value> extentOperands() { return t.extentOperands(extents, place.boxAxes); }
  bool isBox() const { return place.indices.empty() && !mask; }

  Traced load() {
    Type type = t.tileType(place.boxAxes, elementOf(place.tensor));
    if (isBox())
      return {t.make<hl::LoadOp>(type, place.tensor, place.offsets, place.dims, extentOperands(),
                                 nullptr, nullptr),
              extents};
    return {t.make<hl::GatherOp>(type, place.tensor, place.offsets, place.dims, extentOperands(),
                                 place.indices, place.indexed, mask),
            extents};
  }

  Tracer &t;
  const Place &place;
  SmallVector<Value> extents;
  Value mask;
};
} // namespace

/// The bytes that storing `term` to a subscript of e2m1 writes.
static Traced packedFor(Tracer &t, Place place, const Term &term) {
  place.axes.back() = place.boxAxes.back() = place.unpacked->axis;
  Traced numbers = t.fit(t.readAs(term, t.typeOf(dsl::e2m1)), place, "store a value");
  numbers.extents.back() = t.shorter(numbers.extents.back(), place.unpacked->extent);
  return t.pack(t.reshape(numbers, place.axes));
}

void Tracer::store(const Place &place, const Term &term, const Term &mask) {
  AccessBuilder access(*this, place, mask);
  Value value = place.unpacked ? access.addWritten(wrap(packedFor(*this, place, term)))
                               : access.addWritten(term);
  if (access.isBox())
    make<hl::StoreOp>(value, place.tensor, place.offsets, place.dims, access.extentOperands());
  else
    make<hl::ScatterOp>(value, place.tensor, place.offsets, place.dims, access.extentOperands(),
                        place.indices, place.indexed, access.mask);
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace ir = tilec::hl;

static constexpr const char *notCarried =
    "a tensor is not carried through {0}, so it cannot be assigned here and used {1}; carry an "
    "index for narrow instead, or access each tensor in its own hl::when";

dsl::Tensor::Tensor(detail::Handle handle) : id(handle.id) {}

dsl::Tensor::Tensor(const Tensor &other, Site site) {
  detail::setLine(site);
  id = other.number();
}

bool dsl::detail::isOuter(const Tensor &tensor) {
  return Tracer::active && tensor.home != currentScope() &&
         Tracer::active->scopes[tensor.home].open;
}

int dsl::Tensor::number() const {
  if (Tracer *t = Tracer::active; t && !t->scopes[home].open) {
    std::string ended = t->scopes[home].str();
    if (!reassignment.line())
      t->fail("this tensor got its value inside {0}, which has ended", ended);
    failAt(reassignment, llvm::formatv(notCarried, ended, "after that"));
  }
  lastUse = detail::currentScope();
  return id;
}

// A body may reuse an outer tensor as one of its own, as long as nothing could tell the difference.
// NOLINTNEXTLINE(performance-unnecessary-value-param): making it gives the line.
dsl::Tensor &dsl::Tensor::operator=(Tensor other) {
  if (detail::isOuter(*this)) {
    if (id == other.id)
      return *this;
    Tracer &t = *Tracer::active;
    for (int body = t.scope; body != home; body = t.scopes[body].parent)
      for (int used = lastUse; used > 0; used = t.scopes[used].parent)
        if (used == body && t.scopes[body].repeats)
          t.fail(notCarried, t.scopes[body].str(), "earlier in it");
  }
  id = other.id;
  home = lastUse = detail::currentScope();
  reassignment = Tracer::active ? Tracer::active->site : Site();
  return *this;
}

dsl::Tensor::~Tensor() {
  if (detail::isOuter(*this))
    detail::refuseDestruction();
}

dsl::DType dsl::Tensor::dtype(Site site) const {
  Tracer &t = Tracer::at(site);
  mlir::Value tensor = t.tensor(number());
  return t.packedLengths.contains(tensor) ? e2m1
                                          : static_cast<DType>(*ir::dtypeOf(elementOf(tensor)));
}

dsl::Value dsl::Tensor::size(detail::AxisNumber axis, Site site) const {
  Tracer &t = Tracer::at(site);
  mlir::Value tensor = t.tensor(number());
  axis = t.axisNumber(axis, ir::sizesOf(tensor).size(), "measure", nameOf(tensor));
  return t.wrap({isPackedAxis(t, tensor, axis) ? t.packedLengths[tensor] : sizeOf(tensor, axis)});
}

dsl::Tensor dsl::Tensor::view(std::initializer_list<Term> shape, Site site) const {
  Tracer &t = Tracer::at(site);
  mlir::Value source = t.tensor(number());
  if (!source.getDefiningOp<ir::ViewOp>() && !ir::canView(source))
    t.fail(
        "{0} cannot be viewed here: that needs a dense tensor, not narrowed, with a shape that no "
        "config changes; view it before narrowing it, or compute the subscripts",
        nameOf(source));
  auto type = ir::TensorType::get(t.builder.getContext(), elementOf(source), shape.size());
  auto sizes = t.readShape(shape, "a tensor's size");
  mlir::Value packedLength = t.packedLengths.contains(source)
                                 ? t.countInBytes(sizes, ir::argumentOf(source).getName())
                                 : nullptr;
  mlir::Value view = t.make<ir::ViewOp>(type, source, sizes, false);
  if (packedLength)
    t.packedLengths[view] = packedLength;
  return t.addTensor(view);
}

dsl::Tensor dsl::Tensor::narrow(detail::AxisNumber axis, const Term &begin,
                                const Term &length) const {
  Tracer &t = Tracer::at(begin.site);
  mlir::Value source = t.tensor(number());
  axis = t.axisNumber(axis, ir::sizesOf(source).size(), "narrow", nameOf(source));
  mlir::Value first = t.readIndex(begin, "the start of narrow");
  mlir::Value count = t.readIndex(length, "the length of narrow");
  mlir::Value packedLength = t.packedLengths.lookup(source);
  if (isPackedAxis(t, source, axis)) {
    first = t.halve(first, "the start of narrow");
    packedLength = std::exchange(count, t.halve(count, "the length of narrow"));
  }
  mlir::Value part = t.make<ir::NarrowOp>(source, axis, first, count);
  if (packedLength)
    t.packedLengths[part] = packedLength;
  return t.addTensor(part);
}

// Whether the subscript is a load or a store is not known yet. An unused load is dropped later.
dsl::Value dsl::Tensor::subscript(std::initializer_list<detail::Subscript> subscripts) const {
  Tracer &t = Tracer::at(std::empty(subscripts) ? Site() : subscripts.begin()->site);
  mlir::Value tensor = t.tensor(number());
  if (t.scope == 0)
    t.fail("tensors can only be read and written inside an hl::tile or hl::grid loop");
  llvm::SmallVector<detail::Subscript> inMemory(subscripts);
  std::optional<Lanes> unpacked;
  if (t.packedLengths.contains(tensor))
    std::tie(inMemory, unpacked) = t.subscriptBytes(tensor, subscripts);
  Place place = t.locate(nameOf(tensor), ir::sizesOf(tensor).size(), inMemory, [&](size_t dim) {
    return std::pair(t.axisOf(sizeOf(tensor, dim), "an axis that hl::all takes"), mlir::Value());
  });
  place.tensor = tensor;
  place.unpacked = unpacked;
  return t.wrap(AccessBuilder(t, place, true).load(), place);
}

dsl::Value dsl::load(Value &&subscript, const Term &mask, const Term &other) {
  Tracer::SameLine line(mask.site);
  Tracer &t = line.t;
  const Place &place = placeOf(t, subscript, "hl::load");
  // The two elements of a byte may differ in their masks.
  if (place.unpacked)
    return where(mask, subscript, other);
  AccessBuilder access(t, place, mask);
  // Nothing can race with a read of an input, and a plain box can be vectorised and prefetched.
  bool isPlain = ir::argumentOf(place.tensor).getRole() == ir::Role::Input && place.indices.empty();
  Value loaded = isPlain ? subscript : t.wrap(t.reshape(access.load(), place.axes));
  // Unlike an operand, 0 stays a bool and 0.0 an integer.
  if (mlir::Type element = elementOf(place.tensor);
      other.kind != Term::Kind::Value && represents(element, other))
    return where(mask, loaded, t.wrap(t.readAs(other, element)));
  return where(mask, loaded, other);
}

void dsl::store(Value &&subscript, const Term &value, const Term &mask) {
  Tracer &t = Tracer::at(value.site);
  t.store(placeOf(t, subscript, "hl::store"), value, mask);
}

dsl::Value dsl::detail::atomic(Update kind, const Value &subscript, const Term &term,
                               const Term &mask, Order order, const Term *expectedTerm) {
  static_assert(static_cast<int>(Update::Wait) == static_cast<int>(ir::Update::Wait));
  Tracer &t = Tracer::at(term.site);
  const Place &place = placeOf(t, subscript, "an atomic");
  mlir::Type element = elementOf(place.tensor);
  if (kind == Update::Wait && !element.isSignlessInteger(32) && !element.isSignlessInteger(64))
    t.fail("{0} holds {1}, but hl::wait needs i32 or i64", nameOf(place.tensor),
           t.describe(element));
  if (kind == Update::Wait && ir::argumentOf(place.tensor).getRole() == ir::Role::Input)
    t.fail("{0} is an input, so no tile can signal it; wait on a scratch that is hl::zeroed",
           nameOf(place.tensor));
  if (ir::elementBytes(element) < (isFloat(element) ? 2 : 4))
    t.fail("{0} holds {1}, but atomics need floats of 16 bits or integers of 32: declare it as i32",
           nameOf(place.tensor), place.unpacked ? "e2m1" : t.describe(element));
  if (llvm::is_contained({Update::And, Update::Or, Update::Xor}, kind) && !element.isInteger())
    t.fail("{0} holds {1}, but this atomic needs integers", nameOf(place.tensor),
           t.describe(element));
  if (llvm::is_contained({Update::Max, Update::Min, Update::Wait}, kind) &&
      term.kind == Term::Kind::Integer && element.isInteger() && !represents(element, term))
    t.fail("{0} holds {1}, in which this literal would wrap", nameOf(place.tensor),
           t.describe(element));

  AccessBuilder access(t, place, mask);
  mlir::Value value = access.addWritten(term);
  mlir::Value expected = expectedTerm ? access.addWritten(*expectedTerm) : nullptr;
  auto op = t.make<ir::AtomicOp>(
      value.getType(), static_cast<ir::Update>(kind), value, expected, place.tensor, place.offsets,
      place.dims, access.extentOperands(), place.indices, place.indexed, access.mask,
      /*packed=*/false, order == acquire || order == acqRel, order == release || order == acqRel);
  return t.wrap(t.reshape({op, access.extents}, place.axes));
}
