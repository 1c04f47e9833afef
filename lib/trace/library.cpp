// The functions that are written in the language itself.
#include "trace/tracer.h"

#include <numbers>

using namespace tilec::trace;
using dsl::Value;
using SameLine = Tracer::SameLine;
using Reduction = Value (*)(const Term &, dsl::detail::AxisNumber, dsl::detail::Flag<dsl::KeepDim>);

/// Computes in f32 or f64, and keeps a float operand's type, as the built-in functions do.
static Value onReals(const Term &operand, llvm::function_ref<Value(const Value &)> function) {
  SameLine line(operand.site);
  Tracer &t = line.t;
  mlir::Type element = t.promoted(t.read(operand).element());
  Value result = function(t.wrap(t.readAs(operand, t.realType(element))));
  return mlir::isa<mlir::FloatType>(element) ? t.wrap(t.readAs(result, element)) : result;
}

Value dsl::fastExp(const Term &operand) {
  return onReals(operand,
                 [](const Value &x) { return fastExp2(x * std::numbers::log2e_v<float>); });
}

Value dsl::sigmoid(const Term &operand) {
  return onReals(operand, [](const Value &x) { return 1 / (1 + exp(-x)); });
}

Value dsl::silu(const Term &operand) {
  return onReals(operand, [](const Value &x) { return x / (1 + exp(-x)); });
}

Value dsl::softplus(const Term &operand) {
  return onReals(operand, [](const Value &x) { return relu(x) + log1p(exp(-abs(x))); });
}

/// A sum as an f32 or f64, which for integers has not wrapped.
static Value wholeSum(const Value &x, int axis, bool keepsAxis) {
  const tilec::DTypeInfo &info = tilec::dtypes[static_cast<size_t>(x.dtype())];
  if (info.isFloat || info.bytes == 1)
    return sum(x, axis, keepsAxis).to(x.dtype() == dsl::f64 ? dsl::f64 : dsl::f32);
  Value exact = sum(x.to(dsl::i64), axis, keepsAxis).to(dsl::f32);
  if (info.bytes < 8)
    return exact;
  Value estimate = sum(x.to(dsl::f32), axis, keepsAxis);
  return where(abs(estimate) < 0x1p62, exact, estimate);
}

Value dsl::mean(const Term &operand, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  SameLine line(operand.site);
  Tracer &t = line.t;
  Value total = wholeSum(t.wrap(t.read(operand)), axis, keepsAxis);
  Traced x = t.read(operand);
  axis = (axis + x.extents.size()) % x.extents.size();
  return total / t.wrap({t.extentOperand(x.extents[axis], x.axes()[axis])});
}

static Value overAllAxes(Reduction reduce, const Term &operand) {
  SameLine line(operand.site);
  Value x = line.t.wrap(line.t.read(operand));
  for (size_t rank = line.t.read(x).extents.size(); rank > 0; --rank)
    x = reduce(x, -1, false);
  return x;
}

Value dsl::sum(const Term &x) { return overAllAxes(sum, x); }
Value dsl::amax(const Term &x) { return overAllAxes(amax, x); }
Value dsl::amin(const Term &x) { return overAllAxes(amin, x); }
Value dsl::mean(const Term &x) {
  SameLine line(x.site);
  Value result = overAllAxes(mean, x);
  return result.to(result.dtype() == f64 ? f64 : f32);
}

static Value firstLaneOf(Reduction extreme, const Term &operand, int axis, bool keepsAxis) {
  SameLine line(operand.site);
  Tracer &t = line.t;
  Value best = extreme(operand, axis, dsl::keepdim);
  Traced x = t.read(operand);
  axis += axis < 0 ? x.extents.size() : 0;
  Value lanes = t.wrap({t.coordinates(x.axes(), axis, t.constant(0)), x.extents}).to(dsl::i32);
  Value candidates = dsl::where(operand == best || dsl::isnan(operand), lanes, INT32_MAX);
  return dsl::amin(candidates, axis, keepsAxis).to(dsl::i64);
}

Value dsl::argmax(const Term &x, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  return firstLaneOf(amax, x, axis, keepsAxis);
}

Value dsl::argmin(const Term &x, detail::AxisNumber axis, detail::Flag<KeepDim> keepsAxis) {
  return firstLaneOf(amin, x, axis, keepsAxis);
}

static Value accumulate(dsl::detail::Op op, const Term &operand, int axis, bool reversed) {
  SameLine line(operand.site);
  Value x = line.t.wrap(line.t.read(operand));
  auto combine = [&](const Value &a, const Value &b) { return dsl::detail::apply(op, a, b); };
  return dsl::scan(combine, x.dtype() == dsl::boolean ? x.to(dsl::i32) : x, axis, reversed);
}

Value dsl::cumsum(const Term &x, detail::AxisNumber axis, detail::Flag<Reverse> reversed) {
  return accumulate(detail::Op::Add, x, axis, reversed);
}

Value dsl::cumprod(const Term &x, detail::AxisNumber axis, detail::Flag<Reverse> reversed) {
  return accumulate(detail::Op::Mul, x, axis, reversed);
}

static Value readInteger(Tracer &t, const Term &term, const char *what) {
  if (Traced x = t.read(term); mlir::isa<mlir::FloatType>(x.element()))
    t.fail("{0} must be an integer, not {1}", what, t.describe(x.value.getType()));
  return t.wrap(t.readAs(term, t.typeOf(dsl::i64)));
}

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011), on the counter (low, high, 0, 0).
static std::array<Value, 4> philox(Tracer &t, const Term &seed, const Value &counter) {
  auto low = [](const Value &x) { return x.to(dsl::i32); };
  auto high = [&](const Value &x) { return low(x >> 32); };
  auto product = [](const Value &x, int64_t by) { return (x.to(dsl::i64) & 0xffffffffLL) * by; };
  Value key = readInteger(t, seed, "a seed"), key0 = low(key), key1 = high(key);
  std::array<Value, 4> state{low(counter), high(counter), low(0), low(0)};
  for (int round = 0; round < 10; ++round) {
    Value first = product(state[0], 0xd2511f53LL), second = product(state[2], 0xcd9e8d57LL);
    state = {high(second) ^ state[1] ^ key0, low(second), high(first) ^ state[3] ^ key1,
             low(first)};
    key0 += static_cast<int32_t>(0x9e3779b9);
    key1 += static_cast<int32_t>(0xbb67ae85);
  }
  return state;
}

// A thread that holds four neighbouring offsets computes their counter's rounds only once.
Value dsl::randomBits(const Term &seed, const Term &offset) {
  SameLine line(seed.site);
  Value number = readInteger(line.t, offset, "an offset");
  auto [a, b, c, d] = philox(line.t, seed, number >> 2);
  Value isOdd = (number & 1) != 0;
  return where((number & 2) != 0, where(isOdd, d, c), where(isOdd, b, a));
}

static Value fraction(const Value &bits) { return (bits >> 8 & 0xffffff).to(dsl::f32) * 0x1p-24; }

Value dsl::rand(const Term &seed, const Term &offset) {
  SameLine line(seed.site);
  return fraction(randomBits(seed, offset));
}

Value dsl::randn(const Term &seed, const Term &offset) {
  SameLine line(seed.site);
  Value number = readInteger(line.t, offset, "an offset");
  auto [a, b, c, d] = philox(line.t, seed, number >> 1);
  Value isOdd = (number & 1) != 0;
  Value radius = sqrt(-2 * log(1 - fraction(where(isOdd, c, a))));
  return radius * cos(fraction(where(isOdd, d, b)) * (2 * std::numbers::pi));
}
