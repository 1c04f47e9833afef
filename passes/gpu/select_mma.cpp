#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SELECTMMA
#include "passes/passes.h.inc"

using hl::Engine;
using hl::Precision;

/// A transposed operand is split as it lies in memory, where threads can take whole vectors of it.
static std::pair<Value, Value> split(ImplicitLocOpBuilder &b, Value tile, Type term) {
  RankedTensorType type = hl::tileTypeOf(tile).clone(term);
  auto transpose = tile.getDefiningOp<hl::TransposeOp>();
  if (!transpose) {
    auto halves = hlgpu::SplitOp::create(b, type, type, tile);
    return {halves.getHigh(), halves.getLow()};
  }
  auto [high, low] = split(b, transpose.getSource(), term);
  high = hl::TransposeOp::create(b, type, high, transpose.getOrder());
  return {high, hl::TransposeOp::create(b, type, low, transpose.getOrder())};
}

static Value lowerDot(hl::DotOp dot, int64_t depth) {
  ImplicitLocOpBuilder b(dot.getLoc(), dot);
  auto mma = [&](Engine engine, ValueRange lhs, ValueRange rhs, Value acc) -> Value {
    return hlgpu::MmaOp::create(b, acc.getType(), engine, lhs, rhs, acc, depth);
  };
  auto typed = [](Value tile, Type element) { return hl::tileTypeOf(tile).clone(element); };
  Value lhs = dot.getLhs(), rhs = dot.getRhs();
  bool isF32 = hl::tileTypeOf(lhs).getElementType().isF32();
  Precision precision = dot.getPrecision().value_or(Precision::Tf32x3);
  Type term = isF32 && precision == Precision::Bf16x3 ? b.getBF16Type()
                                                      : hl::tileTypeOf(lhs).getElementType();

  layout::MmaShape shape{1, 1, static_cast<uint32_t>(dot.getLhs().getType().getDimSize(1)),
                         hl::elementBytes(term), true};
  if ((isF32 && precision == Precision::Ieee) || shape.k < shape.step()) {
    auto widen = [&](Value tile) -> Value {
      return isF32 ? tile : arith::ExtFOp::create(b, typed(tile, b.getF32Type()), tile);
    };
    return mma(Engine::Fma, widen(lhs), widen(rhs), dot.getAcc());
  }
  if (!isF32)
    return mma(Engine::Sync, lhs, rhs, dot.getAcc());
  if (precision == Precision::Tf32) {
    Value left = hlgpu::RoundOp::create(b, lhs), right = hlgpu::RoundOp::create(b, rhs);
    return mma(Engine::Sync, left, right, dot.getAcc());
  }

  auto [leftHigh, leftLow] = split(b, lhs, term);
  auto [rightHigh, rightLow] = split(b, rhs, term);
  SmallVector<Value> lefts{leftLow, leftHigh, leftHigh}, rights{rightHigh, rightLow, rightHigh};
  if (precision == Precision::Bf16x3)
    return mma(Engine::Sync, lefts, rights, dot.getAcc());
  // Tensor cores truncate as they accumulate. Over a long loop that would cost more than the
  // split gains, so each product starts from zero and is added with rounding.
  Value zero =
      hl::SplatOp::create(b, dot.getType(), arith::ConstantOp::create(b, b.getF32FloatAttr(0)));
  return arith::AddFOp::create(b, dot.getAcc(), mma(Engine::Sync, lefts, rights, zero));
}

namespace {
struct SelectMma : impl::SelectMmaBase<SelectMma> {
  void runOnOperation() override {
    getOperation().walk([&](hl::DotOp dot) {
      std::optional<int64_t> depth = getConstantIntValue(dot.getExtent());
      if (!depth) {
        dot.emitOpError("has a run-time extent; hl-pad-tiles must run first");
        return signalPassFailure();
      }
      dot.replaceAllUsesWith(lowerDot(dot, *depth));
      dot.erase();
    });
  }
};
} // namespace

} // namespace tilec
