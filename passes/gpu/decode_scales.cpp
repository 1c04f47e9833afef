#include "dialects/hl/transposes.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_DECODESCALES
#include "passes/passes.h.inc"

static Value toF32(TileBuilder &b, Value tile) {
  if (hl::isE8m0(getElementTypeOrSelf(tile)))
    return b.as<hl::Fp8CastOp>(b.getF32Type(), tile);
  return b.as<arith::ExtFOp>(b.getF32Type(), b.as<hl::Fp8CastOp>(b.getF16Type(), tile));
}

/// The first or second e2m1 of each pair.
static Value halfOf(TileBuilder &b, Value pairs, int half) {
  Value bits = b.as<hl::BitcastOp>(b.getI8Type(), pairs);
  Value code = half ? b.with<arith::ShRUIOp>(bits, 4) : b.with<arith::AndIOp>(bits, 15);
  return b.as<hl::BitcastOp>(b.getType<Float4E2M1FNType>(), code);
}

/// An operand times its scales, whose runs lie along `axis`. A transposed one is decoded as it lies
/// in memory, where threads can take whole vectors of it.
static Value decode(TileBuilder &b, Value operand, Value scales, size_t axis, int half) {
  if (auto transpose = operand.getDefiningOp<hl::TransposeOp>();
      transpose && transpose.getOrder().front() == 1)
    return hl::transposed(
        b, decode(b, transpose.getSource(), hl::transposed(b, scales), 1 - axis, half));

  ArrayRef<int64_t> shape = hl::tileTypeOf(operand).getShape();
  SmallVector<int64_t> runs(hl::tileTypeOf(scales).getShape());
  runs.insert(runs.begin() + axis + 1, 1);
  Value factors = b.reshape(toF32(b, scales), runs);
  runs[axis + 1] = shape[axis] / runs[axis];
  factors = b.reshape(b.broadcast(factors, runs), shape);

  Value numbers = getElementTypeOrSelf(operand).isInteger() ? halfOf(b, operand, half) : operand;
  return b.as<arith::TruncFOp>(b.getBF16Type(),
                               arith::MulFOp::create(b, toF32(b, numbers), factors));
}

static void decode(hl::DotOp dot) {
  TileBuilder b(dot);
  Value sum = dot.getAcc();
  for (int half : llvm::seq(getElementTypeOrSelf(dot.getLhs()).isInteger() ? 2 : 1)) {
    Value lhs = decode(b, dot.getLhs(), dot.getScales().front(), 1, half);
    Value rhs = decode(b, dot.getRhs(), dot.getScales().back(), 0, half);
    auto plain = hl::DotOp::create(b, lhs, rhs, sum, dot.getExtent(), ValueRange(), nullptr);
    plain->setDiscardableAttrs(dot->getDiscardableAttrDictionary());
    sum = plain;
  }
  dot.replaceAllUsesWith(sum);
  dot.erase();
}

namespace {
struct DecodeScales : impl::DecodeScalesBase<DecodeScales> {
  void runOnKernel() override {
    getOperation().walk([](hl::DotOp dot) {
      if (dot.isScaled() && scalingObstacle(dot))
        decode(dot);
    });
  }
};
} // namespace

} // namespace tilec
