// The bits of elements, taken as those of another dtype.
#include "trace/tracer.h"

namespace tilec::trace {

Traced Tracer::reinterpret(Traced x, Type element) {
  if (x.element() != element)
    x.value = make<hl::BitcastOp>(hl::withElement(x.value.getType(), element), x.value);
  return x;
}

/// The unsigned integer in which the bits of a `wide` element are shifted.
static dsl::DType wordFor(Type wide) {
  return wide.getIntOrFloatBitWidth() > 32 ? dsl::u64 : dsl::u32;
}

static dsl::Value bitsOf(Tracer &t, const Traced &x, dsl::DType word) {
  Type own = t.builder.getIntegerType(hl::bitsTypeOf(x.element()).getWidth(), /*isSigned=*/false);
  return t.wrap(t.reinterpret(x, own)).to(word);
}

static Traced fromBits(Tracer &t, const dsl::Value &bits, Type element) {
  Traced low = t.readAs(hl::isE2m1(element) ? bits & 15 : bits, hl::bitsTypeOf(element));
  return t.reinterpret(low, element);
}

/// Where each `narrow` part starts in a `wide` element.
static dsl::Value shiftsOf(Type wide, Type narrow) {
  unsigned width = narrow.getIntOrFloatBitWidth();
  return (dsl::arange(wide.getIntOrFloatBitWidth() / width) * width).to(wordFor(wide));
}

Traced Tracer::splitBits(const Traced &x, Type element) {
  SameLine line(site);
  SmallVector<Axis> axes = x.axes();
  axes.push_back({1});
  dsl::Value bits = bitsOf(*this, reshape(x, axes), wordFor(x.element()));
  return fromBits(*this, bits >> shiftsOf(x.element(), element), element);
}

Traced Tracer::joinBits(const Traced &parts, Type element) {
  SameLine line(site);
  dsl::Value bits = bitsOf(*this, parts, wordFor(element));
  return fromBits(*this, dsl::sum(bits << shiftsOf(element, parts.element()), -1), element);
}

} // namespace tilec::trace

using namespace tilec::trace;

dsl::Value dsl::bitcast(const Term &operand, DType dtype) {
  Tracer &t = Tracer::at(operand.site);
  Traced x = t.read(operand);
  mlir::Type from = x.element(), to = t.typeOf(dtype);
  unsigned before = from.getIntOrFloatBitWidth(), after = to.getIntOrFloatBitWidth();
  if (before == after)
    return t.wrap(t.reinterpret(x, to));
  if (isBool(from) || isBool(to))
    t.fail("hl::bitcast takes no bool, so {0} cannot become {1}: use .to() to convert it",
           t.describe(from), t.describe(to));
  if (after < before)
    return t.wrap(t.splitBits(x, to));
  if (x.axes().empty() || x.axes().back() != Axis{after / before})
    t.fail("hl::bitcast makes each {0} of {1} elements along the last axis, but this is {2}: "
           "reshape it, or use .to() to convert it",
           t.describe(to), after / before, t.describe(x.value.getType()));
  return t.wrap(t.joinBits(x, to));
}
