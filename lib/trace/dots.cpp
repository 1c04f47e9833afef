// Matrix products.
#include "trace/tracer.h"

namespace tilec::trace {

static Traced readOperand(Tracer &t, const Term &term) {
  Traced x = t.read(term);
  if (x.extents.empty())
    t.fail("hl::dot needs tiles, not {0}: multiply by a scalar with *",
           t.describe(x.value.getType()));
  return x;
}

static Traced readScaledMatrix(Tracer &t, const Term &term) {
  Traced x = t.read(term);
  if (x.extents.size() != 2)
    t.fail("hl::scaledDot needs tiles with two axes, not {0}: {1}", t.describe(x.value.getType()),
           x.extents.size() > 2 ? "take one matrix of a batch with a scalar subscript"
                                : "give a vector another with [all, newaxis]");
  return x;
}

namespace {
struct ProductAxes {
  /// With and without the axes that stand in for a vector's.
  SmallVector<Axis> matrices, given;
};
} // namespace

/// Makes the operands of a dot into matrices with the same batch axes, as NumPy's matmul does.
static ProductAxes alignForDot(Tracer &t, Traced &a, Traced &b, StringRef function) {
  SmallVector<Axis> left = a.axes(), right = b.axes();
  std::string both = t.describe(left) + " by " + t.describe(right);
  bool isRow = left.size() == 1, isColumn = right.size() == 1;
  if (isRow)
    left.insert(left.begin(), Axis{1});
  if (isColumn)
    right.push_back(Axis{1});
  Axis rows = left.end()[-2], depth = left.back(), columns = right.back();
  if (depth != right.end()[-2])
    t.fail("{0} cannot multiply {1}: the columns of the first must be the rows of the second",
           function, both);
  std::optional<SmallVector<Axis>> batch =
      t.broadcastAxes(ArrayRef(left).drop_back(2), ArrayRef(right).drop_back(2));
  if (!batch)
    t.fail("hl::dot cannot multiply {0}: the axes before the last two number a batch, and must "
           "be equal or 1",
           both);
  auto batched = [&](ArrayRef<Axis> own) {
    SmallVector<Axis> axes = *batch;
    llvm::append_range(axes, own);
    return axes;
  };
  a = t.broadcast(t.reshape(a, left), batched({rows, depth}));
  b = t.broadcast(t.reshape(b, right), batched({depth, columns}));
  Axis product[] = {rows, columns};
  return {batched(product), batched(ArrayRef(product).drop_front(isRow).drop_back(isColumn))};
}

/// The accumulator of a product with those axes, whose sums are in `sum`.
static Traced readAccumulator(Tracer &t, const Term &term, ArrayRef<Axis> axes, Type sum) {
  Type given = term.kind == Term::Kind::Value ? t.read(term).element() : sum;
  bool losesDigits = isFloat(sum) ? given.isF64() && given != sum : t.commonType(given, sum) != sum;
  if (losesDigits || (term.kind != Term::Kind::Value && !isFloat(sum) && !represents(sum, term)))
    t.fail("these operands are added up in {0}, which does not hold the accumulator: make it with "
           "hl::zeros(shape, hl::{0}), or add it to the result",
           t.describe(sum));
  Traced acc = t.readAs(term, sum);
  if (t.broadcastAxes(acc.axes(), axes) != SmallVector<Axis>(axes))
    t.fail("the product has shape {0}, but the accumulator has {1}", t.describe(axes),
           t.describe(acc.axes()));
  return t.broadcast(acc, axes);
}

/// Makes the op, whose result has the elements that are valid in all that it is made of.
static Traced multiply(Tracer &t, const Traced &a, const Traced &b, const Term &accumulator,
                       const ProductAxes &axes, Type sum, ValueRange scales = {},
                       std::optional<dsl::Precision> precision = {}) {
  Traced acc = t.reshape(readAccumulator(t, accumulator, axes.given, sum), axes.matrices);
  size_t last = axes.matrices.size() - 1;
  Value depth = t.extentOperand(t.shorter(a.extents[last], b.extents[last - 1]), a.axes()[last]);
  auto op = t.make<hl::DotOp>(a.value, b.value, acc.value, depth, scales, nullptr);
  static_assert(static_cast<int>(dsl::tf32) == static_cast<int>(hl::Precision::Tf32));
  if (precision)
    op.setPrecision(static_cast<hl::Precision>(*precision));
  for (auto [axis, extent] : llvm::enumerate(acc.extents)) {
    if (axis != last)
      extent = t.shorter(a.extents[axis], extent);
    if (axis != last - 1)
      extent = t.shorter(b.extents[axis], extent);
  }
  return t.reshape({op, acc.extents}, axes.given);
}

/// The one dtype in which floats of two are multiplied.
static Type operandType(Tracer &t, Type a, Type b) {
  Type common = t.commonType(a, b);
  // f16 holds both 8-bit floats exactly, and e4m3 holds e2m1.
  if (common.isF32() && hl::isFp8(a) && hl::isFp8(b))
    return t.builder.getF16Type();
  if (hl::isE2m1(common))
    return t.typeOf(dsl::e4m3);
  return hl::isE8m0(common) ? t.promoted(common) : common;
}

static dsl::Value dot(const Term &left, const Term &right, const Term &accumulator,
                      std::optional<dsl::Precision> precision) {
  Tracer &t = Tracer::at(left.site);
  Traced a = readOperand(t, left), b = readOperand(t, right);
  Type sum = t.builder.getI32Type();
  if (isFloat(a.element()) && isFloat(b.element())) {
    Type element = operandType(t, a.element(), b.element());
    a = t.convert(a, element);
    b = t.convert(b, element);
    sum = t.realType(element);
  } else if (!a.element().isInteger(8) || !b.element().isInteger(8)) {
    t.fail("hl::dot multiplies two floats, or two 8-bit integers, not {0} and {1}: convert with "
           ".to(hl::bf16), .to(hl::f32) or .to(hl::i8)",
           t.describe(a.element()), t.describe(b.element()));
  }
  ProductAxes axes = alignForDot(t, a, b, "hl::dot");
  return t.wrap(multiply(t, a, b, accumulator, axes, sum, {}, precision));
}

/// Undoes a `T()`, so that what it transposed can be recognised.
static Traced transposed(Tracer &t, const Traced &matrix) {
  auto earlier = matrix.value.getDefiningOp<hl::TransposeOp>();
  if (earlier && earlier.getOrder().front() == 1)
    return {earlier.getSource(), {matrix.extents[1], matrix.extents[0]}};
  return t.permute(matrix, {1, 0});
}

/// Checks the scales of an operand whose contracted axis is `axis`, and leaves valid only those of
/// its elements that have a valid scale.
static void matchScales(Tracer &t, Traced &operand, const Traced &scales, size_t axis, int64_t run,
                        bool isPacked) {
  SmallVector<Axis> axes = operand.axes();
  axes[axis].size /= isPacked ? run / 2 : run;
  if (scales.axes() != axes)
    t.fail("hl::scaledDot needs a scale of {0} for each {1} elements along K, so the {2} operand's "
           "must have the shape {3}, not {4}",
           t.describe(scales.element()), run, axis ? "first" : "second", t.describe(axes),
           t.describe(scales.axes()));
  operand.extents[1 - axis] = t.shorter(operand.extents[1 - axis], scales.extents[1 - axis]);
  if (Value runs = scales.extents[axis])
    operand.extents[axis] = t.shorter(
        operand.extents[axis], t.make<arith::MulIOp>(runs, t.constant(isPacked ? run / 2 : run)));
}

} // namespace tilec::trace

using namespace tilec::trace;
namespace ir = tilec::hl;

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

dsl::Value dsl::scaledDot(const Term &left, const Term &leftScales, const Term &right,
                          const Term &rightScales, const Term &acc) {
  Tracer &t = Tracer::at(left.site);
  Traced a = readScaledMatrix(t, left), aScales = readScaledMatrix(t, leftScales);
  Traced b = readScaledMatrix(t, right), bScales = readScaledMatrix(t, rightScales);
  for (const Traced &x : {a, b})
    if (!ir::isFp8(x.element()) && !ir::isE2m1(x.element()))
      t.fail("hl::scaledDot multiplies e4m3, e5m2 or e2m1, not {0}", t.describe(x.element()));
  bool isPacked = ir::isE2m1(a.element()) && ir::isE2m1(b.element());
  mlir::Type scale = aScales.element();
  if (scale != bScales.element() || !(ir::isE8m0(scale) || (isPacked && scale == t.typeOf(e4m3))))
    t.fail("the scales of hl::scaledDot must both be e8m0, or both e4m3 for two operands of e2m1, "
           "not {0} and {1}",
           t.describe(scale), t.describe(bScales.element()));
  ProductAxes axes = alignForDot(t, a, b, "hl::scaledDot");
  int64_t run = ir::isE8m0(scale) ? 32 : 16;
  if (Axis depth = a.axes()[1]; depth.isTuned() || depth.size % run)
    t.fail("hl::scaledDot has a scale for each {0} elements along K, so K needs a fixed block that "
           "is a multiple of that, as from hl::tile(K, 128), but the first operand is {1}",
           run, t.describe(a.axes()));

  if (isPacked) {
    a = t.pack(a);
    b = t.permute(t.pack(transposed(t, b)), {1, 0});
  }
  for (Traced *x : {&a, &b})
    if (ir::isE2m1(x->element()))
      *x = t.convert(*x, t.typeOf(e4m3));
  matchScales(t, a, aScales, 1, run, isPacked);
  matchScales(t, b, bScales, 0, run, isPacked);
  return t.wrap(
      multiply(t, a, b, acc, axes, t.builder.getF32Type(), {aScales.value, bScales.value}));
}
