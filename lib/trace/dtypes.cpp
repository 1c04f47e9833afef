// The dtype that operands share, and conversions of values and literals to it.
#include "trace/tracer.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/Support/Format.h>

namespace tilec::trace {

static bool isByte(Type type) { return type.getIntOrFloatBitWidth() == 8; }

Type Tracer::promoted(Type element) {
  if (!isByte(element))
    return element;
  return isFloat(element) ? Type(builder.getF32Type()) : builder.getI32Type();
}

/// A quad holds every literal exactly.
static APFloat exactValue(const Term &literal) {
  APFloat value(APFloat::IEEEquad());
  if (literal.kind != Term::Kind::Real) {
    value.convertFromAPInt(APInt(64, literal.integer), !literal.exceedsI64,
                           APFloat::rmNearestTiesToEven);
    return value;
  }
  bool isInexact;
  value = APFloat(literal.real);
  value.convert(APFloat::IEEEquad(), APFloat::rmNearestTiesToEven, &isInexact);
  return value;
}

static APFloat rounded(APFloat value, const llvm::fltSemantics &format) {
  bool isInexact;
  value.convert(format, APFloat::rmNearestTiesToEven, &isInexact);
  return value;
}

/// The float that converting a literal gives.
static APFloat asFloat(const Term &literal, FloatType element) {
  const llvm::fltSemantics &format = element.getFloatSemantics();
  APFloat exact = exactValue(literal), value = rounded(exact, format);
  if (!hl::isFp8(element) || value.isFinite() || (exact.isInfinity() && value.isInfinity()))
    return value;
  return exact.isNaN() ? APFloat(format, APInt(8, 0x7f))
                       : APFloat::getLargest(format, exact.isNegative());
}

/// The integer that converting a literal gives.
static APSInt asInteger(const Term &literal, Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  APSInt value(width, element.isUnsignedInteger() || isBool(element));
  bool isExact;
  if (isBool(element))
    value = !exactValue(literal).isZero();
  else if (literal.kind == Term::Kind::Real)
    exactValue(literal).convertToInteger(value, APFloat::rmTowardZero, &isExact);
  else
    value = APInt(64, literal.integer).trunc(width);
  return value;
}

bool represents(Type element, const Term &literal) {
  APFloat exact = exactValue(literal);
  if (auto real = dyn_cast<FloatType>(element))
    return exact.isNaN() || rounded(asFloat(literal, real), APFloat::IEEEquad()) == exact;
  return exactValue(asInteger(literal, element).getExtValue()) == exact;
}

/// Whether a literal may take the dtype of the value beside it.
static bool holds(Type element, const Term &literal) {
  if (literal.kind == Term::Kind::Bool)
    return true;
  auto real = dyn_cast<FloatType>(element);
  if (literal.kind == Term::Kind::Integer)
    return !isBool(element) && represents(element, literal);
  if (!real)
    return false;
  // Among the normal numbers, rounding the literal costs no more than rounding the result does.
  const llvm::fltSemantics &format = real.getFloatSemantics();
  double magnitude = std::abs(literal.real);
  return represents(element, literal) ||
         (magnitude >= APFloat::getSmallestNormalized(format).convertToDouble() &&
          magnitude <= APFloat::getLargest(format).convertToDouble());
}

Traced Tracer::read(const Term &term) {
  if (term.kind == Term::Kind::Value)
    return use(term.integer).current;
  if (term.kind != Term::Kind::Real)
    return readAs(term, builder.getIntegerType(term.kind == Term::Kind::Bool ? 1 : 64));
  if (exactValue(term).isFiniteNonZero() && !asFloat(term, builder.getF32Type()).isFiniteNonZero())
    fail("no dtype holds {0}, which is outside the range of f32: use 0 or hl::inf if that is meant",
         llvm::format("%g", term.real));
  return readAs(term, builder.getF32Type());
}

Traced Tracer::readAs(const Term &term, Type element) {
  if (term.kind == Term::Kind::Value)
    return convert(read(term), element);
  if (auto real = dyn_cast<FloatType>(element))
    return {make<arith::ConstantOp>(builder.getFloatAttr(real, asFloat(term, real)))};
  // Upstream's constants cannot be unsigned.
  Type signless = builder.getIntegerType(element.getIntOrFloatBitWidth());
  Value bits = make<arith::ConstantOp>(builder.getIntegerAttr(signless, asInteger(term, element)));
  return {element == signless ? bits : make<hl::BitcastOp>(element, bits)};
}

/// A conversion to or from a dtype that is only stored, by way of the one that it is computed in.
static Traced convertBytes(Tracer &t, Traced x, Type to) {
  auto as = [&](Type element) { return hl::withElement(x.value.getType(), element); };
  Type from = x.element(), i8 = t.builder.getI8Type(), i32 = t.builder.getI32Type();
  if (isByte(from)) {
    if (isFloat(from))
      x.value = t.make<hl::Fp8CastOp>(as(t.builder.getF16Type()), x.value);
    else if (from == i8)
      x.value = t.make<arith::ExtSIOp>(as(i32), x.value);
    else
      x.value = t.make<arith::ExtUIOp>(as(i32), t.make<hl::BitcastOp>(as(i8), x.value).getResult());
    return t.convert(x, to);
  }

  x = t.convert(x, t.promoted(to));
  if (isFloat(to))
    return {t.make<hl::Fp8CastOp>(as(to), x.value), x.extents};
  if (isFloat(from)) {
    Tracer::SameLine line(t.site);
    x = t.read(dsl::clamp(t.wrap(x), to == i8 ? -128 : 0, to == i8 ? 127 : 255));
  }
  x.value = t.make<arith::TruncIOp>(as(i8), x.value);
  return {to == i8 ? x.value : t.make<hl::BitcastOp>(as(to), x.value), x.extents};
}

Traced Tracer::convert(Traced traced, Type to) {
  Type from = traced.element();
  if (from == to)
    return traced;
  if (isByte(from) || isByte(to))
    return convertBytes(*this, traced, to);
  Value &value = traced.value;
  Type type = hl::withElement(value.getType(), to);
  bool widens = to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  // The way through f32 is exact, except from an integer, which must not be rounded twice.
  Type f32 = builder.getF32Type();
  if (from != f32 && to != f32 && (isFloat(from) || (isBool(from) && isFloat(to))))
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

Type Tracer::commonType(Type a, Type b) {
  auto rank = [](Type type) { return std::pair(isFloat(type), type.getIntOrFloatBitWidth()); };
  if (rank(a) < rank(b))
    std::swap(a, b);
  if (a == b || isBool(b))
    return a;
  if (rank(a) == rank(b))
    return isFloat(a) ? Type(builder.getF32Type()) : builder.getI32Type();
  bool lacksRange = isFloat(a) && !isFloat(b) && (isByte(a) || (a.isF16() && !isByte(b)));
  return lacksRange ? builder.getF32Type() : a;
}

Type Tracer::commonType(const Term &a, const Term &b) {
  Type left = read(a).element(), right = read(b).element();
  bool leftIsLiteral = a.kind != Term::Kind::Value;
  if (leftIsLiteral == (b.kind != Term::Kind::Value))
    return commonType(left, right);
  const Term &literal = leftIsLiteral ? a : b;
  auto [own, theirs] = leftIsLiteral ? std::pair(left, right) : std::pair(right, left);
  if (holds(theirs, literal))
    return theirs;
  if (isFloat(theirs))
    return builder.getF32Type();
  return holds(promoted(theirs), literal) ? promoted(theirs) : own;
}

} // namespace tilec::trace
