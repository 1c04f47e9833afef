#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <cmath>

namespace tilec {

#define GEN_PASS_DEF_EMULATECASTS
#include "passes/passes.h.inc"

using arith::CmpIPredicate;

static Value encodeSmallFloat(TileBuilder &b, Value x, FloatType format) {
  const llvm::fltSemantics &semantics = format.getFloatSemantics();
  int width = format.getWidth(), signBit = 1 << (width - 1);
  int fraction = APFloat::semanticsPrecision(semantics) - 1, dropped = 23 - fraction;
  int leastExponent = APFloat::semanticsMinExponent(semantics);
  auto bitsOf = [&](Value real) { return b.as<hl::BitcastOp>(b.getI32Type(), real); };
  Value magnitude = b.with<arith::MinimumFOp>(math::AbsFOp::create(b, x),
                                              APFloat::getLargest(semantics).convertToDouble());
  Value bits = bitsOf(magnitude);

  // A normal number keeps its upper bits, rounded to even, under another bias.
  Value isOdd = b.with<arith::AndIOp>(b.with<arith::ShRSIOp>(bits, dropped), 1);
  int64_t adjustment = (1 << (dropped - 1)) - 1 - (int64_t{126 + leastExponent} << 23);
  Value normal = b.with<arith::ShRSIOp>(
      arith::AddIOp::create(b, b.with<arith::AddIOp>(bits, adjustment), isOdd), dropped);
  // Adding a number whose last place is the least subnormal leaves the code in the low bits.
  Value subnormal = b.with<arith::AndIOp>(
      bitsOf(b.with<arith::AddFOp>(magnitude, std::ldexp(1, leastExponent + dropped))),
      signBit - 1);

  Value isNormal =
      b.is(CmpIPredicate::sge, bits, b.filled(bits.getType(), (127 + leastExponent) << 23));
  Value sign = b.with<arith::AndIOp>(b.with<arith::ShRSIOp>(bitsOf(x), 32 - width), signBit);
  Value code = arith::OrIOp::create(b, b.where(isNormal, normal, subnormal), sign);
  code = b.where(arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x),
                 b.filled(code.getType(), signBit - 1), code);
  return b.as<hl::BitcastOp>(format, b.as<arith::TruncIOp>(b.getI8Type(), code));
}

static Value decodeFp8(TileBuilder &b, Value x, FloatType format) {
  const llvm::fltSemantics &semantics = format.getFloatSemantics();
  int dropped = 24 - APFloat::semanticsPrecision(semantics);
  Value code = b.as<arith::ExtSIOp>(b.getI32Type(), b.as<hl::BitcastOp>(b.getI8Type(), x));
  Value magnitude = b.with<arith::AndIOp>(code, 0x7f);
  Value moved = b.with<arith::ShLIOp>(magnitude, dropped);
  // In place in an f32, the bits are the value but for the bias, which a product mends.
  int rebias = 126 + APFloat::semanticsMinExponent(semantics);
  Value finite = b.as<hl::BitcastOp>(
      b.getI32Type(),
      b.with<arith::MulFOp>(b.as<hl::BitcastOp>(b.getF32Type(), moved), std::ldexp(1, rebias)));
  uint64_t largest = APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue();
  Value bits = b.where(b.is(CmpIPredicate::sgt, magnitude, b.filled(code.getType(), largest)),
                       b.with<arith::OrIOp>(moved, 0x7f800000), finite);
  bits = arith::OrIOp::create(b, bits, b.with<arith::AndIOp>(code, INT32_MIN));
  return b.as<arith::TruncFOp>(b.getF16Type(), b.as<hl::BitcastOp>(b.getF32Type(), bits));
}

/// In place in an f16, the bits are the value but for the bias, which a product mends.
static Value decodeE2m1(TileBuilder &b, Value x) {
  Value code = b.as<arith::ExtUIOp>(b.getI16Type(), b.as<hl::BitcastOp>(b.getI8Type(), x));
  Value magnitude = b.with<arith::ShLIOp>(b.with<arith::AndIOp>(code, 7), 9);
  Value sign = b.with<arith::ShLIOp>(b.with<arith::AndIOp>(code, 8), 12);
  Value moved = b.as<hl::BitcastOp>(b.getF16Type(), arith::OrIOp::create(b, magnitude, sign));
  return b.with<arith::MulFOp>(moved, 0x1p14);
}

/// A code of e8m0 is the exponent of an f32. Only the least, 2^-127, is subnormal there.
constexpr int exponentShift = 23, halfUnit = 1 << (exponentShift - 1), e8m0Nan = 255;

static Value encodeE8m0(TileBuilder &b, Value x, Type format) {
  Value bits = b.as<hl::BitcastOp>(b.getI32Type(), math::AbsFOp::create(b, x));
  auto number = [&](int value) { return b.filled(bits.getType(), value); };
  Value nearest = b.with<arith::ShRUIOp>(b.with<arith::AddIOp>(bits, halfUnit), exponentShift);
  Value code = b.where(b.is(CmpIPredicate::slt, bits, number(halfUnit + halfUnit / 2)), number(0),
                       b.with<arith::MinUIOp>(nearest, e8m0Nan - 1));
  Value lacksCode =
      arith::CmpFOp::create(b, arith::CmpFPredicate::ULT, x, b.filled(x.getType(), 0));
  code = b.where(lacksCode, number(e8m0Nan), code);
  return b.as<hl::BitcastOp>(format, b.as<arith::TruncIOp>(b.getI8Type(), code));
}

static Value decodeE8m0(TileBuilder &b, Value x) {
  Value code = b.as<arith::ExtUIOp>(b.getI32Type(), b.as<hl::BitcastOp>(b.getI8Type(), x));
  auto is = [&](int value) {
    return b.is(CmpIPredicate::eq, code, b.filled(code.getType(), value));
  };
  // The same bit of the fraction makes 2^-127 of a zero, and a NaN of an infinity.
  Value isSpecial = is(0);
  isSpecial = arith::OrIOp::create(b, isSpecial, is(e8m0Nan));
  Value bits = b.with<arith::ShLIOp>(code, exponentShift);
  return b.as<hl::BitcastOp>(b.getF32Type(),
                             b.where(isSpecial, b.with<arith::OrIOp>(bits, halfUnit), bits));
}

/// Null if the target has an instruction for it.
static Value emulate(hl::Fp8CastOp op, const Target &target) {
  TileBuilder b(op);
  Value x = op.getSource();
  bool encodes = getElementTypeOrSelf(x).isF32();
  auto format = cast<FloatType>(getElementTypeOrSelf(encodes ? op.getType() : x.getType()));
  if (hl::isE8m0(format))
    return encodes ? encodeE8m0(b, x, format) : decodeE8m0(b, x);
  if (hl::isE2m1(format) ? target.hasFp4Casts : target.hasFp8Casts)
    return nullptr;
  if (encodes)
    return encodeSmallFloat(b, x, format);
  return hl::isE2m1(format) ? decodeE2m1(b, x) : decodeFp8(b, x, format);
}

/// The way through f32 would round twice. So a large integer first has its low bits gathered into
/// one, far enough below bf16's last place to break only ties, and then f32 holds it exactly.
static Value toBf16(TileBuilder &b, Value x, bool isSigned) {
  constexpr int f32Bits = 24, keptBits = 9;
  int width = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
  for (int exponent = f32Bits; exponent < width - 1; exponent += f32Bits - keptBits) {
    double limit = std::ldexp(1, exponent), low = std::ldexp(1, exponent - keptBits) - 1;
    Value carry = b.with<arith::AddIOp>(b.with<arith::AndIOp>(x, low), low);
    Value gathered = b.with<arith::AndIOp>(arith::OrIOp::create(b, x, carry), -low - 1);
    // LLVM drops all of this for a value that it can see is small, such as a widened byte.
    double below = isSigned ? limit : 0;
    Value isSmall = b.is(CmpIPredicate::ult, b.with<arith::AddIOp>(x, below),
                         b.filled(x.getType(), below + limit));
    x = b.where(isSmall, x, gathered);
  }
  x = isSigned ? b.as<arith::SIToFPOp>(b.getF32Type(), x)
               : b.as<arith::UIToFPOp>(b.getF32Type(), x);
  return b.as<arith::TruncFOp>(b.getBF16Type(), x);
}

namespace {
struct EmulateCasts : impl::EmulateCastsBase<EmulateCasts> {
  void runOnKernel() override {
    const Target &target = getTarget();
    getOperation().walk([&](Operation *op) {
      Value emulated;
      if (auto cast = dyn_cast<hl::Fp8CastOp>(op)) {
        emulated = emulate(cast, target);
      } else if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && !target.hasIntegerToBf16 &&
                 getElementTypeOrSelf(op->getResult(0)).isBF16()) {
        TileBuilder b(op);
        emulated = toBf16(b, op->getOperand(0), isa<arith::SIToFPOp>(op));
      }
      if (emulated) {
        op->replaceAllUsesWith(ValueRange(emulated));
        op->erase();
      }
    });
  }
};
} // namespace

} // namespace tilec
