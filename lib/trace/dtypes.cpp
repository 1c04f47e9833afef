// The dtype that operands share, and conversions of values and literals to it.
#include "reference/number.h"
#include "trace/tracer.h"

#include <llvm/ADT/APSInt.h>
#include <llvm/Support/Format.h>

namespace tilec::trace {

/// Whether there is no arithmetic on a dtype itself.
static bool isOnlyStored(Type type) {
  return hl::isSmallFloat(type) || type.isInteger(8) || type.isInteger(16);
}

Type Tracer::promoted(Type element) {
  if (!isOnlyStored(element))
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
  APFloat exact = exactValue(literal);
  // APFloat cannot convert what these formats lack, such as a NaN or a negative number.
  if (hl::isE8m0(element) || hl::isE2m1(element)) {
    double number = rounded(exact, APFloat::IEEEdouble()).convertToDouble();
    uint64_t code = reference::bitsOf(*hl::dtypeOf(element), {.real = number});
    return {format, APInt(element.getWidth(), code)};
  }
  APFloat value = rounded(exact, format);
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
    return exact.isNaN() ? asFloat(literal, real).isNaN()
                         : rounded(asFloat(literal, real), APFloat::IEEEquad()) == exact;
  APSInt value = asInteger(literal, element);
  return exactValue(value.isSigned() ? Term(value.getSExtValue()) : Term(value.getZExtValue())) ==
         exact;
}

/// Whether a literal may take the dtype of the value beside it.
static bool holds(Type element, const Term &literal) {
  if (literal.kind == Term::Kind::Bool)
    return represents(element, literal);
  auto real = dyn_cast<FloatType>(element);
  if (literal.kind == Term::Kind::Integer)
    return !isBool(element) && represents(element, literal);
  if (!real)
    return false;
  // Among the normal numbers, rounding the literal costs no more than rounding the result does.
  const llvm::fltSemantics &format = real.getFloatSemantics();
  double magnitude = hl::isE8m0(element) ? literal.real : std::abs(literal.real);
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
    fail(
        "no dtype holds {0}, which is outside the range of f32: use 0 or hl::inf if that is meant, "
        "or convert the other operand to f64",
        llvm::format("%g", term.real));
  return readAs(term, builder.getF32Type());
}

Traced Tracer::readAs(const Term &term, Type element) {
  if (term.kind == Term::Kind::Value)
    return convert(read(term), element);
  if (auto real = dyn_cast<FloatType>(element))
    return {make<arith::ConstantOp>(builder.getFloatAttr(real, asFloat(term, real)))};
  // Upstream's constants cannot be unsigned.
  auto bits = builder.getIntegerAttr(hl::bitsTypeOf(element), asInteger(term, element));
  return reinterpret({make<arith::ConstantOp>(bits)}, element);
}

/// `Op`, from and to the signless types of integers.
template <typename Op>
static Traced convertWith(Tracer &t, Traced x, Type to) {
  auto signless = [](Type type) { return isFloat(type) ? type : hl::bitsTypeOf(type); };
  x = t.reinterpret(x, signless(x.element()));
  x.value = t.make<Op>(hl::withElement(x.value.getType(), signless(to)), x.value);
  return t.reinterpret(x, to);
}

static Traced convertInteger(Tracer &t, const Traced &x, Type to) {
  Type from = x.element();
  unsigned before = from.getIntOrFloatBitWidth(), after = to.getIntOrFloatBitWidth();
  if (after <= before)
    return after == before ? t.reinterpret(x, to) : convertWith<arith::TruncIOp>(t, x, to);
  return from.isUnsignedInteger() || isBool(from) ? convertWith<arith::ExtUIOp>(t, x, to)
                                                  : convertWith<arith::ExtSIOp>(t, x, to);
}

/// A conversion to or from a dtype that is only stored, by way of the one that it is computed in.
static Traced convertStored(Tracer &t, Traced x, Type to) {
  Type from = x.element();
  if (isOnlyStored(from)) {
    Type real = hl::isE8m0(from) ? t.builder.getF32Type() : t.builder.getF16Type();
    return t.convert(isFloat(from) ? convertWith<hl::Fp8CastOp>(t, x, real)
                                   : convertInteger(t, x, t.promoted(from)),
                     to);
  }

  x = t.convert(x, t.promoted(to));
  if (isFloat(to))
    return convertWith<hl::Fp8CastOp>(t, x, to);
  if (isFloat(from)) {
    Tracer::SameLine line(t.site);
    int count = 1 << to.getIntOrFloatBitWidth(), least = to.isUnsignedInteger() ? 0 : -count / 2;
    x = t.read(dsl::clamp(t.wrap(x), least, least + count - 1));
  }
  return convertInteger(t, x, to);
}

/// The f32 that rounds to any narrower float as an f64 does, which the nearest one may not: it is
/// cut towards zero, and made odd if that lost anything.
static Traced roundedToOdd(Tracer &t, const Traced &wide) {
  Tracer::SameLine line(t.site);
  dsl::Value x = t.wrap(wide), nearest = x.to(dsl::f32), bits = dsl::bitcast(nearest, dsl::i32);
  dsl::Value odd = (bits - (abs(nearest) > abs(x))) | 1;
  return t.read(dsl::bitcast(where(nearest == x, bits, odd), dsl::f32));
}

Traced Tracer::convert(Traced x, Type to) {
  Type from = x.element(), f32 = builder.getF32Type();
  if (from == to)
    return x;
  if (from.isF64() && isFloat(to) && to != f32)
    return convert(roundedToOdd(*this, x), to);
  if (isOnlyStored(from) || isOnlyStored(to))
    return convertStored(*this, x, to);
  // The way through f32 is exact, except from an integer, which must not be rounded twice.
  if (to != f32 && (from.isF16() || from.isBF16() || (isBool(from) && isFloat(to))))
    return convert(convert(x, f32), to);

  if (isBool(to)) {
    x = isFloat(from) ? x : reinterpret(x, hl::bitsTypeOf(from));
    Traced zero = readAs(Term(0), x.element());
    if (hl::isTile(x.value))
      zero = broadcast(zero, x.axes());
    if (isFloat(from))
      x.value = make<arith::CmpFOp>(arith::CmpFPredicate::UNE, x.value, zero.value);
    else
      x.value = make<arith::CmpIOp>(arith::CmpIPredicate::ne, x.value, zero.value);
    return x;
  }
  if (isFloat(from) && isFloat(to))
    return to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth()
               ? convertWith<arith::ExtFOp>(*this, x, to)
               : convertWith<arith::TruncFOp>(*this, x, to);
  if (isFloat(from))
    return to.isUnsignedInteger() ? convertWith<arith::FPToUIOp>(*this, x, to)
                                  : convertWith<arith::FPToSIOp>(*this, x, to);
  if (isFloat(to))
    return from.isUnsignedInteger() || isBool(from) ? convertWith<arith::UIToFPOp>(*this, x, to)
                                                    : convertWith<arith::SIToFPOp>(*this, x, to);
  return convertInteger(*this, x, to);
}

Type Tracer::commonType(Type a, Type b) {
  if (a == b)
    return a;
  Type f32 = builder.getF32Type();
  // Nothing narrower has the range of e8m0, which has no other dtype's zero.
  if (hl::isE8m0(a) || hl::isE8m0(b))
    return commonType(f32, hl::isE8m0(a) ? b : a);
  auto rank = [](Type type) {
    return std::tuple(isFloat(type), type.getIntOrFloatBitWidth(), type.isUnsignedInteger());
  };
  if (rank(a) < rank(b))
    std::swap(a, b);
  if (isBool(b))
    return a;
  if (isFloat(b))
    return rank(a) == rank(b) ? f32 : a;
  if (isFloat(a))
    return hl::isSmallFloat(a) || (a.isF16() && !b.isInteger(8)) ? f32 : a;
  if (!a.isUnsignedInteger() || b.isUnsignedInteger())
    return a;
  if (a.isInteger(64))
    fail("no dtype holds both u64 and {0}: convert one of the two with .to()", describe(b));
  return builder.getIntegerType(a.isInteger(32) ? 64 : 32);
}

Type Tracer::commonType(const Term &a, const Term &b) {
  bool leftIsLiteral = a.kind != Term::Kind::Value;
  if (leftIsLiteral == (b.kind != Term::Kind::Value)) {
    Type left = read(a).element();
    return commonType(left, read(b).element());
  }
  const Term &literal = leftIsLiteral ? a : b;
  Type theirs = read(leftIsLiteral ? b : a).element();
  if (theirs.isF64())
    return theirs;
  Type own = read(literal).element();
  if (holds(theirs, literal))
    return theirs;
  if (isFloat(theirs))
    return builder.getF32Type();
  if (theirs.isUnsignedInteger(64) && !isFloat(own))
    fail("no dtype holds both u64 and {0}: convert the u64 with .to(hl::i64)", literal.integer);
  return holds(promoted(theirs), literal) ? promoted(theirs) : own;
}

} // namespace tilec::trace
