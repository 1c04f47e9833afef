// Element types, literals and lane-by-lane arithmetic.
#include "dialects/hl/signature.h"
#include "runtime/error.h"
#include "trace/tracer.h"

namespace tilec::trace {

using dsl::detail::Op;

static bool isFloat(Type type) { return isa<FloatType>(type); }
static bool isBool(Type type) { return type.isInteger(1); }

static Type withElement(Type type, Type element) {
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(element) : element;
}

Traced Tracer::readAs(const Term &term, Type element) {
  if (term.kind == Term::Kind::Value)
    return convert(read(term), element);
  bool isReal = term.kind == Term::Kind::Real;
  if (isFloat(element))
    return {
        make<arith::ConstantOp>(builder.getFloatAttr(element, isReal ? term.real : term.integer))};
  if (isReal)
    return convert(read(term), element);
  int64_t value = isBool(element) ? term.integer != 0 : term.integer;
  APInt bits = APInt(64, value, true).trunc(element.getIntOrFloatBitWidth());
  return {make<arith::ConstantOp>(builder.getIntegerAttr(element, bits))};
}

Traced Tracer::convert(Traced traced, Type to) {
  Type from = traced.element();
  if (from == to)
    return traced;
  Value &value = traced.value;
  Type type = withElement(value.getType(), to);
  bool widens = to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  // Narrow floats meet the other types only in f32.
  Type f32 = builder.getF32Type();
  if (from != f32 && to != f32 && (isFloat(from) || isFloat(to)))
    return convert(convert(traced, f32), to);

  if (isBool(to)) {
    Traced zero = readAs(Term(0), from);
    if (hl::isTile(value))
      zero = broadcast(zero, traced.axes());
    if (isFloat(from))
      value = make<arith::CmpFOp>(arith::CmpFPredicate::UNE, value, zero.value);
    else
      value = make<arith::CmpIOp>(arith::CmpIPredicate::ne, value, zero.value);
  } else if (isBool(from)) {
    value =
        isFloat(to) ? make<arith::UIToFPOp>(type, value) : Value(make<arith::ExtUIOp>(type, value));
  } else if (isFloat(from) && isFloat(to)) {
    value = widens ? make<arith::ExtFOp>(type, value) : Value(make<arith::TruncFOp>(type, value));
  } else if (isFloat(from) || isFloat(to)) {
    value = isFloat(to) ? make<arith::SIToFPOp>(type, value)
                        : Value(make<arith::FPToSIOp>(type, value));
  } else {
    value = widens ? make<arith::ExtSIOp>(type, value) : Value(make<arith::TruncIOp>(type, value));
  }
  return traced;
}

Type Tracer::commonType(const Term &a, const Term &b) {
  auto typeOf = [&](const Term &term, const Term &other) -> Type {
    Type own = read(term).element();
    if (term.kind == Term::Kind::Value || other.kind != Term::Kind::Value)
      return own;
    // A literal takes the other operand's type, if that can hold it.
    Type theirs = read(other).element();
    bool fits =
        term.kind != Term::Kind::Real && theirs.isInteger(32) && llvm::isInt<32>(term.integer);
    return isFloat(theirs) || fits ? theirs : own;
  };
  Type left = typeOf(a, b), right = typeOf(b, a);
  if (left == right)
    return left;
  if (isFloat(left) && isFloat(right))
    return builder.getF32Type();
  if (isFloat(left) || isFloat(right))
    return isFloat(left) ? left : right;
  return left.getIntOrFloatBitWidth() > right.getIntOrFloatBitWidth() ? left : right;
}

Value Tracer::readIndex(const Term &term, StringRef what) {
  Traced index = read(term);
  if (hl::isTile(index.value) || isFloat(index.element()))
    fail("{0} must be an integer scalar, not {1}", what, describe(index.value.getType()));
  return convert(index, builder.getI64Type()).value;
}

int64_t Tracer::fixedValue(Value size, StringRef what) {
  std::optional<Expression> expression = asSize(size);
  if (!expression)
    fail("{0} must be known while tracing, but this one is computed at run time", what);
  Sizes fixed = hl::fixedSizes(kernel);
  if (auto missing = hl::missingSizes(*expression, fixed); !missing.empty())
    fail("{0} must be fixed, but {1} is not: add --set {2}=...", what, expression->str(),
         llvm::join(missing, "=...,"));
  try {
    return expression->evaluate(fixed);
  } catch (const Error &error) {
    fail("{0}", error.what());
  }
}

/// Broadcasts the operands to one shape, and gives the extents that they share.
static SmallVector<Value> align(Tracer &t, MutableArrayRef<Traced> operands) {
  SmallVector<Axis> axes;
  for (Traced &operand : operands) {
    auto combined = t.broadcastAxes(axes, operand.axes());
    if (!combined)
      t.fail("shapes {0} and {1} do not broadcast: from the right, each pair of axes must be the "
             "same, or one of them 1",
             t.describe(axes), t.describe(operand.axes()));
    axes = *combined;
  }
  SmallVector<Value> extents(axes.size());
  if (axes.empty())
    return extents;
  for (Traced &operand : operands) {
    operand = t.broadcast(operand, axes);
    for (auto [shared, own] : llvm::zip(extents, operand.extents))
      shared = t.shorter(shared, own);
  }
  return extents;
}

static Value emitBinary(Tracer &t, Op op, Value a, Value b) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  bool real = isFloat(getElementTypeOrSelf(a));
  auto either = [&]<typename FloatOp, typename IntOp>() -> Value {
    return real ? t.make<FloatOp>(a, b) : Value(t.make<IntOp>(a, b));
  };
  auto integer = [&]<typename IntOp>(const char *name) -> Value {
    if (real)
      t.fail("{0} needs integers, not {1}", name, t.describe(a.getType()));
    return t.make<IntOp>(a, b);
  };
  auto compare = [&](F floats, I integers) -> Value {
    return real ? t.make<arith::CmpFOp>(floats, a, b)
                : Value(t.make<arith::CmpIOp>(integers, a, b));
  };
  // clang-format off
  switch (op) {
  case Op::Add: return either.operator()<arith::AddFOp, arith::AddIOp>();
  case Op::Sub: return either.operator()<arith::SubFOp, arith::SubIOp>();
  case Op::Mul: return either.operator()<arith::MulFOp, arith::MulIOp>();
  case Op::Div: return either.operator()<arith::DivFOp, arith::DivSIOp>();
  case Op::Max: return either.operator()<arith::MaximumFOp, arith::MaxSIOp>();
  case Op::Min: return either.operator()<arith::MinimumFOp, arith::MinSIOp>();
  case Op::Rem: return integer.operator()<arith::RemSIOp>("%");
  case Op::FloorDiv: return integer.operator()<arith::FloorDivSIOp>("hl::floordiv");
  case Op::CeilDiv: return integer.operator()<arith::CeilDivSIOp>("hl::cdiv");
  case Op::And: return integer.operator()<arith::AndIOp>("&");
  case Op::Or: return integer.operator()<arith::OrIOp>("|");
  case Op::Xor: return integer.operator()<arith::XOrIOp>("^");
  case Op::Eq: return compare(F::OEQ, I::eq);
  case Op::Ne: return compare(F::UNE, I::ne);
  case Op::Lt: return compare(F::OLT, I::slt);
  case Op::Le: return compare(F::OLE, I::sle);
  case Op::Gt: return compare(F::OGT, I::sgt);
  case Op::Ge: return compare(F::OGE, I::sge);
  default: llvm_unreachable("not a binary operation");
  }
  // clang-format on
}

/// The operations that are computed in f32, whatever their operand's type.
static Value emitFunction(Tracer &t, Op op, Value x) {
  // clang-format off
  switch (op) {
  case Op::Exp: return t.make<math::ExpOp>(x);
  case Op::Exp2: return t.make<math::Exp2Op>(x);
  case Op::Log: return t.make<math::LogOp>(x);
  case Op::Sqrt: return t.make<math::SqrtOp>(x);
  case Op::Rsqrt: return t.make<math::RsqrtOp>(x);
  case Op::Tanh: return t.make<math::TanhOp>(x);
  default: llvm_unreachable("not a function");
  }
  // clang-format on
}

} // namespace tilec::trace

using namespace tilec::trace;

dsl::Value dsl::detail::apply(Op op, const Term &left, const Term &right) {
  Tracer &t = Tracer::at(left.site);
  mlir::Type element = t.commonType(left, right);
  // As in C++, arithmetic on bools is done in int.
  if (isBool(element) && !llvm::is_contained({Op::And, Op::Or, Op::Xor, Op::Eq, Op::Ne}, op))
    element = t.builder.getI32Type();
  Traced operands[] = {t.readAs(left, element), t.readAs(right, element)};
  auto extents = align(t, operands);
  return t.wrap({emitBinary(t, op, operands[0].value, operands[1].value), extents});
}

dsl::Value dsl::detail::apply(Op op, const Term &operand) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  bool real = isFloat(x.element());
  if (op == Op::Not && real)
    t.fail("~ needs integers, not {0}", t.describe(x.value.getType()));
  if (op == Op::Not)
    return apply(Op::Xor, operand, isBool(x.element()) ? Term(true) : Term(-1));
  if (op == Op::Neg && real)
    return t.wrap({t.make<mlir::arith::NegFOp>(x.value), x.extents});
  if (op == Op::Neg)
    return apply(Op::Sub, {0, operand.site}, operand);
  if (op == Op::Abs && real)
    return t.wrap({t.make<mlir::math::AbsFOp>(x.value), x.extents});
  if (op == Op::Abs)
    return apply(Op::Max, operand, apply(Op::Neg, operand));

  Traced result{emitFunction(t, op, t.convert(x, t.builder.getF32Type()).value), x.extents};
  return t.wrap(real ? t.convert(result, x.element()) : result);
}

dsl::Value dsl::where(const Term &condition, const Term &ifTrue, const Term &ifFalse) {
  Tracer &t = Tracer::at(condition.site);
  Traced chooser = t.read(condition);
  if (!isBool(chooser.element()))
    t.fail("the condition of hl::where must be bool, not {0}: compare it with something",
           t.describe(chooser.value.getType()));
  mlir::Type element = t.commonType(ifTrue, ifFalse);
  Traced operands[] = {chooser, t.readAs(ifTrue, element), t.readAs(ifFalse, element)};
  auto extents = align(t, operands);
  return t.wrap(
      {t.make<mlir::arith::SelectOp>(operands[0].value, operands[1].value, operands[2].value),
       extents});
}

dsl::Value dsl::Value::to(DType dtype, Site site) const {
  Tracer &t = Tracer::at(site);
  return t.wrap(t.readAs(*this, t.typeOf(dtype)));
}

dsl::DType dsl::Value::dtype(Site site) const {
  return static_cast<DType>(*tilec::hl::dtypeOf(Tracer::at(site).read(*this).element()));
}

int64_t dsl::specialize(const Term &size) {
  Tracer &t = Tracer::at(size.site);
  const char *what = "the size given to hl::specialize";
  return t.fixedValue(t.readIndex(size, what), what);
}
