// What each pointwise op means.
#include "reference/tile.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

#include <cfloat>

namespace tilec::reference {

static Number real(double value) { return {.real = value}; }
static Number integer(int64_t value) { return {.integer = value}; }

static LaneFunction onReals(double (*function)(double)) {
  return [=](const Number *x) { return real(function(x[0].real)); };
}
template <typename Function>
static LaneFunction onRealPairs(Function function) {
  return [=](const Number *x) { return real(function(x[0].real, x[1].real)); };
}
/// In 128 bits nothing overflows, and narrowing then wraps.
template <typename Function>
static LaneFunction onIntegers(Function function) {
  return [=](const Number *x) {
    return integer(function(__int128{x[0].integer}, __int128{x[1].integer}));
  };
}
/// The same, for an op that takes its operands' bits as unsigned.
template <typename Function>
static LaneFunction onUnsigned(Operation *op, Function function) {
  return [=, dtype = dtypeOf(op->getOperand(0))](const Number *x) {
    return integer(function(__int128{bitsOf(dtype, x[0])}, __int128{bitsOf(dtype, x[1])}));
  };
}
/// Zero in place of what is subnormal in f32, as in the GPU's approximate instructions.
static double flushed(double x) { return std::abs(x) < FLT_MIN ? std::copysign(0, x) : x; }

/// `rounding` is -1, 0 or 1: down, towards zero or up.
static __int128 divide(__int128 a, __int128 b, int rounding) {
  if (b == 0)
    throw Fault{"this divides by zero"};
  int sign = (a < 0) == (b < 0) ? 1 : -1;
  return a / b + (a % b != 0 && sign == rounding ? rounding : 0);
}

Number combine(hl::Combiner combiner, bool isReal, Number a, Number b) {
  bool isMax = combiner == hl::Combiner::Max;
  if (combiner == hl::Combiner::Sum)
    return isReal ? real(a.real + b.real) : integer(__int128{a.integer} + b.integer);
  if (!isReal)
    return (a.integer > b.integer) == isMax ? a : b;
  if (std::isnan(a.real) || std::isnan(b.real))
    return real(NAN);
  bool greater = a.real == b.real ? std::signbit(b.real) : a.real > b.real;
  return greater == isMax ? a : b;
}

/// The least and the largest value of an integer dtype.
static std::pair<__int128, __int128> limitsOf(DType dtype, bool isUnsigned) {
  __int128 count = __int128{1} << 8 * dtypes[dtype].bytes, least = isUnsigned ? 0 : -count / 2;
  return {least, least + count - 1};
}

Number identity(hl::Combiner combiner, DType dtype) {
  bool isMax = combiner == hl::Combiner::Max;
  if (combiner == hl::Combiner::Sum)
    return {};
  if (dtypes[dtype].isFloat)
    return real(isMax ? -INFINITY : INFINITY);
  auto [least, largest] = limitsOf(dtype, dtypes[dtype].isUnsigned);
  return integer(isMax ? least : largest);
}

Number updated(hl::Update update, DType dtype, Number old, Number value, Number expected) {
  bool isReal = dtypes[dtype].isFloat;
  if (dtypes[dtype].isUnsigned && (update == hl::Update::Max || update == hl::Update::Min))
    return (valueOf(dtype, old) > valueOf(dtype, value)) == (update == hl::Update::Max) ? old
                                                                                        : value;
  switch (update) {
  case hl::Update::Add:
    return combine(hl::Combiner::Sum, isReal, old, value);
  case hl::Update::Max:
    return combine(hl::Combiner::Max, isReal, old, value);
  case hl::Update::Min:
    return combine(hl::Combiner::Min, isReal, old, value);
  case hl::Update::And:
    return integer(old.integer & value.integer);
  case hl::Update::Or:
    return integer(old.integer | value.integer);
  case hl::Update::Xor:
    return integer(old.integer ^ value.integer);
  case hl::Update::Exch:
    return value;
  case hl::Update::Cas:
    return bitsOf(dtype, old) == bitsOf(dtype, expected) ? value : old;
  case hl::Update::Wait:
    return old;
  }
  llvm_unreachable("every update has a case");
}

static LaneFunction combining(hl::Combiner combiner, bool isReal) {
  return [=](const Number *x) { return combine(combiner, isReal, x[0], x[1]); };
}

static LaneFunction toInteger(Operation *op) {
  return [limits = limitsOf(dtypeOf(op->getResult(0)), isa<arith::FPToUIOp>(op))](const Number *x) {
    double value = std::isnan(x->real) ? 0 : std::clamp(x->real, -0x1p64, 0x1p64);
    return integer(std::clamp(static_cast<__int128>(value), limits.first, limits.second));
  };
}

/// Rounds straight to the result's format. By way of f32, it would round twice.
static LaneFunction toFloat(Operation *op) {
  auto type = cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  return [format = &type.getFloatSemantics(), from = dtypeOf(op->getOperand(0)),
          isSigned = isa<arith::SIToFPOp>(op)](const Number *x) {
    APFloat value(*format);
    value.convertFromAPInt(APInt(64, isSigned ? x->integer : bitsOf(from, *x)), isSigned,
                           APFloat::rmNearestTiesToEven);
    return real(value.convertToDouble());
  };
}

LaneFunction laneFunction(Operation *op) {
  using enum hl::Combiner;
  auto rounded = [](int rounding) {
    return onIntegers([=](__int128 a, __int128 b) { return divide(a, b, rounding); });
  };
  return llvm::TypeSwitch<Operation *, LaneFunction>(op)
      .Case([](arith::ConstantOp constant) -> LaneFunction {
        Number value;
        // APFloat would convert the NaN of e8m0 to a number.
        if (auto attribute = dyn_cast<FloatAttr>(constant.getValue()))
          value = real(attribute.getValue().isNaN() && hl::isE8m0(attribute.getType())
                           ? NAN
                           : attribute.getValueAsDouble());
        else if (auto attribute = dyn_cast<IntegerAttr>(constant.getValue()))
          value = integer(attribute.getValue().getSExtValue());
        else
          return nullptr;
        return [=](const Number *) { return value; };
      })
      .Case([](arith::AddFOp) { return onRealPairs(std::plus()); })
      .Case([](arith::SubFOp) { return onRealPairs(std::minus()); })
      .Case([](arith::MulFOp) { return onRealPairs(std::multiplies()); })
      .Case([](arith::DivFOp division) {
        if (bitEnumContainsAll(division.getFastmath(), arith::FastMathFlags::afn))
          return onRealPairs([](double a, double b) { return a * flushed(1 / flushed(b)); });
        return onRealPairs(std::divides());
      })
      .Case([](arith::MaximumFOp) { return combining(Max, true); })
      .Case([](arith::MinimumFOp) { return combining(Min, true); })
      .Case([](arith::NegFOp) { return onReals([](double x) { return -x; }); })
      .Case([](math::AbsFOp) { return onReals(std::fabs); })
      .Case([](math::ExpOp) { return onReals(std::exp); })
      .Case([](math::Exp2Op power) {
        if (bitEnumContainsAll(power.getFastmath(), arith::FastMathFlags::afn))
          return onReals([](double x) { return flushed(std::exp2(x)); });
        return onReals(std::exp2);
      })
      .Case([](math::ExpM1Op) { return onReals(std::expm1); })
      .Case([](math::Log2Op) { return onReals(std::log2); })
      .Case([](math::Log1pOp) { return onReals(std::log1p); })
      .Case([](math::ErfOp) { return onReals(std::erf); })
      .Case([](math::SinOp) { return onReals(std::sin); })
      .Case([](math::CosOp) { return onReals(std::cos); })
      .Case([](math::FloorOp) { return onReals(std::floor); })
      .Case([](math::CeilOp) { return onReals(std::ceil); })
      .Case([](math::RoundEvenOp) { return onReals(std::nearbyint); })
      .Case([](math::PowFOp) {
        return onRealPairs([](double x, double y) { return std::pow(x, y); });
      })
      .Case([](math::LogOp) { return onReals(std::log); })
      .Case([](math::SqrtOp) { return onReals(std::sqrt); })
      .Case([](math::RsqrtOp) { return onReals([](double x) { return 1 / std::sqrt(x); }); })
      .Case([](math::TanhOp) { return onReals(std::tanh); })
      .Case([](arith::AddIOp) { return onIntegers(std::plus()); })
      .Case([](arith::SubIOp) { return onIntegers(std::minus()); })
      .Case([](arith::MulIOp) { return onIntegers(std::multiplies()); })
      .Case([](arith::AndIOp) { return onIntegers(std::bit_and()); })
      .Case([](arith::OrIOp) { return onIntegers(std::bit_or()); })
      .Case([](arith::XOrIOp) { return onIntegers(std::bit_xor()); })
      .Case([](arith::ShLIOp) {
        return onIntegers([](uint64_t a, int by) { return a << (by & 63); });
      })
      .Case([](arith::ShRSIOp) {
        return onIntegers([](int64_t a, int by) { return a >> (by & 63); });
      })
      .Case([](arith::MinUIOp) {
        return onIntegers([](uint64_t a, uint64_t b) { return std::min(a, b); });
      })
      .Case([](arith::MaxUIOp) {
        return onIntegers([](uint64_t a, uint64_t b) { return std::max(a, b); });
      })
      .Case([](arith::ShRUIOp shift) {
        return onUnsigned(shift, [](uint64_t a, int by) { return a >> (by & 63); });
      })
      .Case([](arith::DivUIOp division) {
        return onUnsigned(division, [](__int128 a, __int128 b) { return divide(a, b, 0); });
      })
      .Case([](arith::RemUIOp division) {
        return onUnsigned(division, [](__int128 a, __int128 b) { return a - b * divide(a, b, 0); });
      })
      .Case([](arith::MaxSIOp) { return combining(Max, false); })
      .Case([](arith::MinSIOp) { return combining(Min, false); })
      .Case([&](arith::DivSIOp) { return rounded(0); })
      .Case([&](arith::FloorDivSIOp) { return rounded(-1); })
      .Case([&](arith::CeilDivSIOp) { return rounded(1); })
      .Case([](arith::RemSIOp) {
        return onIntegers([](__int128 a, __int128 b) { return a - b * divide(a, b, 0); });
      })
      .Case([](arith::CmpIOp compare) {
        return onIntegers([predicate = compare.getPredicate()](int64_t a, int64_t b) {
          return arith::applyCmpPredicate(predicate, APInt(64, a, true), APInt(64, b, true));
        });
      })
      .Case([](arith::CmpFOp compare) {
        return [predicate = compare.getPredicate()](const Number *x) {
          return integer(
              arith::applyCmpPredicate(predicate, APFloat(x[0].real), APFloat(x[1].real)));
        };
      })
      .Case([](arith::SelectOp) { return [](const Number *x) { return x[x[0].integer ? 1 : 2]; }; })
      .Case<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::TruncIOp>(
          [](auto) { return [](const Number *x) { return *x; }; })
      .Case([](hl::Fp8CastOp cast) {
        // Where a tile has zeros, one of e8m0 has its least number.
        if (dtypeOf(cast.getSource()) == TILEC_E8M0)
          return onReals([](double x) { return decodeE8m0(encodeE8m0(x)); });
        if (dtypeOf(cast) == TILEC_F16)
          return onReals([](double x) { return x; });
        return onReals([](double x) { return std::clamp<double>(x, -FLT_MAX, FLT_MAX); });
      })
      .Case<arith::ExtUIOp, hl::BitcastOp>([](Operation *cast) {
        return [from = dtypeOf(cast->getOperand(0)), to = dtypeOf(cast->getResult(0))](
                   const Number *x) { return fromBits(to, bitsOf(from, *x)); };
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>(toFloat)
      .Case<arith::FPToSIOp, arith::FPToUIOp>(toInteger)
      .Default([](Operation *) { return nullptr; });
}

} // namespace tilec::reference
