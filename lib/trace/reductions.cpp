// What combines elements: reductions, scans and sorts.
#include "trace/tracer.h"

namespace tilec::trace {

/// Sums of narrow floats are in f32, and arithmetic on narrow integers in i32.
static Traced widened(Tracer &t, const Traced &x) {
  return t.convert(x, isFloat(x.element()) ? t.realType(x.element()) : t.promoted(x.element()));
}

static SmallVector<Axis> reducedAxes(SmallVector<Axis> axes, int axis, bool keepsAxis) {
  if (keepsAxis)
    axes[axis] = {1};
  else
    axes.erase(axes.begin() + axis);
  return axes;
}

/// `x`, which `element` holds exactly, in that dtype. A conversion alone would saturate infinities.
static dsl::Value narrowedBack(Tracer &t, const Traced &x, Type element) {
  Tracer::SameLine line(t.site);
  dsl::Value narrow = t.wrap(t.convert(x, element));
  if (isa<Float8E5M2Type>(element))
    for (float infinity : {-dsl::inf, dsl::inf})
      narrow = where(t.wrap(x) == infinity, infinity, narrow);
  return narrow;
}

static dsl::Value reduce(hl::Combiner combiner, const Term &operand, int axis, bool keepsAxis) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  SmallVector<Axis> axes = x.axes();
  axis = t.axisNumber(axis, axes.size(), "reduce", t.describe(x.value.getType()));

  Type element = x.element().isInteger(1) ? t.builder.getI32Type() : x.element();
  x = t.convert(x, t.promoted(element));
  if (x.element().isUnsignedInteger()) {
    // With their highest bit flipped, unsigned integers are in the order of signed ones.
    Tracer::SameLine line(t.site);
    auto flipped = [&](const dsl::Value &value) {
      uint64_t highest = uint64_t{1} << (element.getIntOrFloatBitWidth() - 1);
      return combiner == hl::Combiner::Sum ? value : value ^ highest;
    };
    dsl::Value bits = t.wrap(t.readAs(flipped(t.wrap(x)), hl::bitsTypeOf(element)));
    return flipped(t.wrap(t.readAs(trace::reduce(combiner, bits, axis, keepsAxis), element)));
  }
  if (combiner == hl::Combiner::Sum)
    element = (x = widened(t, x)).element();
  Value extent = t.extentOperand(x.extents[axis], axes[axis]);
  x.extents.erase(x.extents.begin() + axis);
  x.value = t.make<hl::ReduceOp>(t.tileType(reducedAxes(axes, axis, false), x.element()), combiner,
                                 x.value, axis, extent);
  return narrowedBack(t, t.reshape(x, reducedAxes(axes, axis, keepsAxis)), element);
}

/// The first `count` elements in order, or all of them if that is empty.
static dsl::TopK sort(const Term &operand, int axis, bool reversed, std::optional<Axis> count) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  SmallVector<Axis> axes = x.axes();
  std::string name = t.describe(x.value.getType());
  axis = t.axisNumber(axis, axes.size(), "sort", name);
  Value extent = t.extentOperand(x.extents[axis], axes[axis]);
  if (count) {
    if (!count->isTuned() && !axes[axis].isTuned() && count->size > axes[axis].size)
      t.fail("hl::topk cannot take {0} elements along axis {1} of {2}: k must be at most {3}",
             count->size, axis, name, axes[axis].size);
    if (count->isUnit())
      x.extents[axis] = nullptr;
    else if (x.extents[axis] || count->isTuned() || axes[axis].isTuned())
      x.extents[axis] = t.shorter(extent, t.extentOperand(nullptr, *count));
    axes[axis] = *count;
  }

  Type element = x.element();
  x = widened(t, isBool(element) ? t.convert(x, t.builder.getI32Type()) : x);
  auto op = t.make<hl::SortOp>(t.tileType(axes, x.element()),
                               t.tileType(axes, t.builder.getI64Type()), x.value,
                               /*positions=*/nullptr, axis, extent, reversed);
  return {narrowedBack(t, {op.getValues(), x.extents}, element),
          t.wrap({op.getIndices(), x.extents})};
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace ir = tilec::hl;

dsl::Value dsl::sum(const Term &x, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  return tilec::trace::reduce(ir::Combiner::Sum, x, axis, keepsAxis);
}
dsl::Value dsl::amax(const Term &x, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  return tilec::trace::reduce(ir::Combiner::Max, x, axis, keepsAxis);
}
dsl::Value dsl::amin(const Term &x, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  return tilec::trace::reduce(ir::Combiner::Min, x, axis, keepsAxis);
}

dsl::Value dsl::sort(const Term &x, detail::AxisNumber axis, detail::Flag<Reverse> reversed) {
  return tilec::trace::sort(x, axis, reversed, std::nullopt).values;
}
dsl::Value dsl::argsort(const Term &x, detail::AxisNumber axis, detail::Flag<Reverse> reversed) {
  return tilec::trace::sort(x, axis, reversed, std::nullopt).indices;
}
dsl::TopK dsl::topk(const Term &x, const Term &k, detail::AxisNumber axis) {
  Tracer &t = Tracer::at(x.site);
  const char *what = "the k of hl::topk";
  return tilec::trace::sort(x, axis, /*reversed=*/true, t.axisOf(t.readIndex(k, what), what));
}

dsl::Value dsl::histogram(const Term &operand, const Term &bins) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  if (isFloat(x.element()))
    t.fail("hl::histogram counts integers, not {0}: give each element its bin, as in "
           "hl::floor(x / width).to(hl::i32)",
           t.describe(x.value.getType()));
  const char *what = "the number of bins";
  Axis axis = t.axisOf(t.readIndex(bins, what), what);
  mlir::Type i32 = t.builder.getI32Type();
  x = t.convert(x, x.element().getIntOrFloatBitWidth() > 32 ? t.builder.getI64Type() : i32);
  if (!ir::isTile(x.value))
    x = t.broadcast(x, {});
  return t.wrap({t.make<ir::HistogramOp>(t.tileType(axis, i32), x.value,
                                         t.extentOperands(x.extents, x.axes())),
                 {nullptr}});
}

void dsl::detail::enterCombiner(Combining kind, const Value *tiles, int count, int axis,
                                Value *earlier, Value *later, Site site) {
  Tracer &t = Tracer::at(site);
  auto sources = llvm::map_to_vector(llvm::ArrayRef(tiles, count),
                                     [&](const Value &x) { return widened(t, t.read(x)); });
  auto extents = t.align(sources);
  auto axes = sources[0].axes();
  bool scans = kind == Combining::Scan || kind == Combining::ReverseScan;
  axis = t.axisNumber(axis, axes.size(), scans ? "scan" : "reduce",
                      t.describe(sources[0].value.getType()));
  mlir::Value extent = t.extentOperand(extents[axis], axes[axis]);

  Scope &scope = t.scopes.emplace_back();
  scope.what = "combiner";
  scope.site = t.site;
  scope.resultAxes = scans ? axes : reducedAxes(axes, axis, kind == Combining::ReduceKeepingAxis);
  if (!scans) {
    axes.erase(axes.begin() + axis);
    extents.erase(extents.begin() + axis);
  }
  scope.resultExtents = extents;

  llvm::SmallVector<mlir::Value> values;
  llvm::SmallVector<mlir::Type> elements, results;
  for (const Traced &source : sources) {
    values.push_back(source.value);
    results.push_back(t.tileType(axes, elements.emplace_back(source.element())));
  }
  mlir::Operation *op =
      scans ? t.make<ir::ScanOp>(results, values, axis, extent, kind == Combining::ReverseScan)
            : t.make<ir::FoldOp>(results, values, axis, extent).getOperation();
  mlir::Block *body = t.openScope(t.scopes.size() - 1, op,
                                  llvm::to_vector(llvm::concat<mlir::Type>(elements, elements)));
  for (int i = 0; i < count; ++i) {
    earlier[i] = t.wrap({body->getArgument(i)});
    later[i] = t.wrap({body->getArgument(count + i)});
  }
}

void dsl::detail::leaveCombiner(const Value *combined, Value *results) {
  const Scope &scope = Tracer::active->scopes[Tracer::active->scope];
  Tracer &t = Tracer::at(scope.site);
  llvm::SmallVector<mlir::Value> yields;
  for (mlir::OpResult result : scope.op->getResults()) {
    yields.push_back(t.read(combined[result.getResultNumber()]).value);
    mlir::Type given = yields.back().getType();
    if (mlir::Type element = getElementTypeOrSelf(result); given != element)
      t.fail("a combiner must return what it takes, {0}, but returns {1}", t.describe(element),
             t.describe(given));
  }
  for (mlir::Operation &op : scope.op->getRegion(0).front())
    if (!mlir::isa<mlir::arith::ConstantOp>(op) &&
        (!ir::isPointwise(&op) || ir::isTile(op.getResult(0))))
      t.fail("a combiner can only do arithmetic on its scalars: pass it any tiles that it needs");
  t.closeScope(yields);
  for (mlir::OpResult result : scope.op->getResults())
    results[result.getResultNumber()] =
        t.wrap(t.reshape({result, scope.resultExtents}, scope.resultAxes));
}
