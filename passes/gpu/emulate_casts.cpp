#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <cmath>

namespace tilec {

#define GEN_PASS_DEF_EMULATECASTS
#include "passes/passes.h.inc"

using arith::CmpIPredicate;

static Value encodeFp8(TileBuilder &b, Value x, FloatType format) {
  const llvm::fltSemantics &semantics = format.getFloatSemantics();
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
      bitsOf(b.with<arith::AddFOp>(magnitude, std::ldexp(1, leastExponent + dropped))), 0x7f);

  Value isNormal =
      b.is(CmpIPredicate::sge, bits, b.filled(bits.getType(), (127 + leastExponent) << 23));
  Value sign = b.with<arith::AndIOp>(b.with<arith::ShRSIOp>(bitsOf(x), 24), 0x80);
  Value code = arith::OrIOp::create(b, b.where(isNormal, normal, subnormal), sign);
  code = b.where(arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, x, x),
                 b.filled(code.getType(), 0x7f), code);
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

/// The way through f32 would round twice. So a large integer first has its low bits gathered into
/// one, far enough below bf16's last place to break only ties, and then f32 holds it exactly.
static Value toBf16(TileBuilder &b, Value x) {
  constexpr int f32Bits = 24, keptBits = 9;
  int width = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
  for (int exponent = f32Bits; exponent < width - 1; exponent += f32Bits - keptBits) {
    double limit = std::ldexp(1, exponent), low = std::ldexp(1, exponent - keptBits) - 1;
    Value carry = b.with<arith::AddIOp>(b.with<arith::AndIOp>(x, low), low);
    Value gathered = b.with<arith::AndIOp>(arith::OrIOp::create(b, x, carry), -low - 1);
    // LLVM drops all of this for a value that it can see is small, such as a widened byte.
    Value isSmall =
        b.is(CmpIPredicate::ult, b.with<arith::AddIOp>(x, limit), b.filled(x.getType(), 2 * limit));
    x = b.where(isSmall, x, gathered);
  }
  return b.as<arith::TruncFOp>(b.getBF16Type(), b.as<arith::SIToFPOp>(b.getF32Type(), x));
}

namespace {
struct EmulateCasts : impl::EmulateCastsBase<EmulateCasts> {
  void runOnKernel() override {
    const Target &target = getTarget();
    getOperation().walk([&](arith::SIToFPOp op) {
      if (target.hasIntegerToBf16 || !getElementTypeOrSelf(op).isBF16())
        return;
      TileBuilder b(op);
      op.replaceAllUsesWith(toBf16(b, op.getIn()));
      op.erase();
    });
    if (target.hasFp8Casts)
      return;
    getOperation().walk([](hl::Fp8CastOp op) {
      TileBuilder b(op);
      auto from = cast<FloatType>(getElementTypeOrSelf(op.getSource()));
      auto to = cast<FloatType>(getElementTypeOrSelf(op.getType()));
      op.replaceAllUsesWith(from.isF32() ? encodeFp8(b, op.getSource(), to)
                                         : decodeFp8(b, op.getSource(), from));
      op.erase();
    });
  }
};
} // namespace

} // namespace tilec
