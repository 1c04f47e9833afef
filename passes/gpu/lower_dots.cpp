#include "dialects/hl/transposes.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_LOWERDOTS
#include "passes/passes.h.inc"

using hl::Engine;
using hl::Precision;

/// A transposed operand is split as it lies in memory, where threads can take whole vectors of it.
static std::pair<Value, Value> split(ImplicitLocOpBuilder &b, Value tile, Type part) {
  RankedTensorType type = hl::tileTypeOf(tile).clone(part);
  auto transpose = tile.getDefiningOp<hl::TransposeOp>();
  if (!transpose) {
    auto halves = hlgpu::SplitOp::create(b, type, type, tile);
    return {halves.getHigh(), halves.getLow()};
  }
  auto [high, low] = split(b, transpose.getSource(), part);
  high = hl::TransposeOp::create(b, type, high, transpose.getOrder());
  return {high, hl::TransposeOp::create(b, type, low, transpose.getOrder())};
}

/// f16 holds every fp8 value.
static void widenFp8(hl::DotOp dot) {
  TileBuilder b(dot);
  for (OpOperand *operand : {&dot.getLhsMutable(), &dot.getRhsMutable()})
    if (hl::isFp8(getElementTypeOrSelf(operand->get())))
      operand->set(b.as<hl::Fp8CastOp>(b.getF16Type(), operand->get()));
}

/// Makes `a b + c` into `(b' a' + c')'`.
static void transpose(hl::DotOp dot) {
  TileBuilder b(dot);
  Value left = hl::transposed(b, dot.getRhs()), right = hl::transposed(b, dot.getLhs());
  dot.getLhsMutable().set(left);
  dot.getRhsMutable().set(right);
  dot.getAccMutable().set(hl::transposed(b, dot.getAcc()));
  dot.getResult().setType(dot.getAcc().getType());
  b.setInsertionPointAfter(dot);
  Value result = hl::transposed(b, dot);
  dot.getResult().replaceAllUsesExcept(result, result.getDefiningOp());
}

/// An operand in the type in which FMAs add it up.
static Value widen(TileBuilder &b, Value tile, Type sum) {
  Type element = getElementTypeOrSelf(tile);
  if (element == sum)
    return tile;
  if (element.isUnsignedInteger())
    return b.as<arith::ExtUIOp>(sum, b.as<hl::BitcastOp>(hl::bitsTypeOf(element), tile));
  return element.isInteger() ? b.as<arith::ExtSIOp>(sum, tile) : b.as<arith::ExtFOp>(sum, tile);
}

static Value lowerDot(hl::DotOp dot, int64_t depth, Engine engine) {
  TileBuilder b(dot);
  auto mma = [&](ValueRange lhs, ValueRange rhs, Value acc) {
    return hlgpu::MmaOp::create(b, acc.getType(), engine, lhs, rhs, acc, dot.getScales(), depth,
                                nullptr, nullptr);
  };
  Value lhs = dot.getLhs(), rhs = dot.getRhs();
  bool isF32 = hl::tileTypeOf(lhs).getElementType().isF32();
  if (engine == Engine::Fma) {
    Value left = widen(b, lhs, dot.getType().getElementType());
    return mma(left, widen(b, rhs, dot.getType().getElementType()), dot.getAcc());
  }
  // Tensor cores truncate as they accumulate. Over a long loop that would cost more than a split
  // gains, and wgmma keeps fewer bits still of fp8 products. So these start from zero, and are
  // added with rounding.
  auto zeros = [&] { return b.filled(dot.getType(), 0); };
  std::optional<int64_t> mostProducts = hlgpu::rulesOf(engine).mostFp8Products();
  if (mostProducts && hl::isFp8(operandTypeOf(dot))) {
    Value total = dot.getAcc();
    for (int64_t start = 0; start < depth; start += *mostProducts) {
      hlgpu::MmaOp part = mma(lhs, rhs, zeros());
      part.setStart(start);
      part.setDepth(std::min(depth, start + *mostProducts));
      total = hlgpu::isZeroTile(total) ? Value(part) : arith::AddFOp::create(b, total, part);
    }
    return total;
  }
  if (!isF32)
    return mma(lhs, rhs, dot.getAcc());
  if (dot.getPrecision() == Precision::Tf32) {
    Value left = hlgpu::RoundOp::create(b, lhs), right = hlgpu::RoundOp::create(b, rhs);
    return mma(left, right, dot.getAcc());
  }

  auto [leftHigh, leftLow] = split(b, lhs, operandTypeOf(dot));
  auto [rightHigh, rightLow] = split(b, rhs, operandTypeOf(dot));
  SmallVector<Value> lefts{leftLow, leftHigh, leftHigh}, rights{rightHigh, rightLow, rightHigh};
  if (dot.getPrecision() == Precision::Bf16x3)
    return mma(lefts, rights, dot.getAcc());
  return arith::AddFOp::create(b, dot.getAcc(), mma(lefts, rights, zeros()));
}

namespace {
struct LowerDots : impl::LowerDotsBase<LowerDots> {
  void runOnKernel() override {
    getOperation().walk([&](hl::DotOp dot) {
      std::optional<int64_t> depth = getConstantIntValue(dot.getExtent());
      if (!depth) {
        dot.emitOpError("has a run-time extent, which no dot has after hlgpu-pad-tiles");
        return signalPassFailure();
      }
      auto choice = hl::configOf<hlgpu::EngineChoiceAttr>(dot);
      if (!choice) {
        dot.emitOpError("has no engine, which every dot has after hlgpu-choose-engines");
        return signalPassFailure();
      }
      if (!getsAsyncEngine(dot) && !dot.isScaled())
        widenFp8(dot);
      if (choice.getTransposed())
        transpose(dot);
      dot.replaceAllUsesWith(lowerDot(dot, *depth, choice.getEngine()));
      dot.erase();
    });
  }
};
} // namespace

} // namespace tilec
