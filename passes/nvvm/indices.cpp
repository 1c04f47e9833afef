#include "passes/nvvm/indices.h"

#include "passes/analysis/arithmetic.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// Steps this small, one for each bit of a position, add up to an i32.
constexpr int64_t maxStep = 1 << 24;
/// Values this far from zero can be subtracted, even from those twice as far.
constexpr int64_t maxValue = int64_t{1} << 61;
/// Rebasing costs about what it saves on fewer registers than this.
constexpr uint32_t leastRegisters = 8;

static bool isI64Tile(Value value) {
  return hl::isTile(value) && hl::tileTypeOf(value).getElementType().isInteger(64);
}

/// How much an element of `tile` grows when `bit` is set in its position, if that is a small
/// constant.
static std::optional<int64_t> stepOf(Value tile, uint32_t bit, int depth = 0) {
  Operation *op = tile.getDefiningOp();
  if (!bit || uniformValueOf(tile))
    return 0;
  if (!op || depth > 10)
    return std::nullopt;
  auto stepOfOperand = [&](int number, uint32_t there) {
    return stepOf(op->getOperand(number), there, depth + 1);
  };
  if (isa<hl::IndexOp>(op))
    return bit;
  if (isa<hl::ReshapeOp>(op))
    return stepOfOperand(0, bit);
  if (auto broadcast = dyn_cast<hl::BroadcastOp>(op))
    return stepOfOperand(0, layout::extract(bit, ~hlgpu::repeatedBits(broadcast)));
  if (auto transpose = dyn_cast<hl::TransposeOp>(op)) {
    auto back = layout::transposition(transpose.getType().getShape(),
                                      invertPermutationVector(transpose.getOrder()));
    return stepOfOperand(0, layout::multiply(back, bit));
  }
  if (isa<arith::ExtSIOp>(op) && stepOfOperand(0, bit) == 0)
    return 0;
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;

  std::optional<int64_t> left = stepOfOperand(0, bit), right = stepOfOperand(1, bit);
  if (!left || !right)
    return std::nullopt;
  __int128 step = isa<arith::SubIOp>(op) ? *left - *right : *left + *right;
  if (isa<arith::MulIOp>(op) && (*left || *right)) {
    std::optional<int64_t> factor = uniformConstantOf(op->getOperand(*left ? 1 : 0));
    if (!factor)
      return std::nullopt;
    step *= *factor;
  }
  return step >= -maxStep && step <= maxStep ? std::optional<int64_t>(step) : std::nullopt;
}

static bool isWithin(Value value, int64_t limit, Facts &facts) {
  return facts.min(value) >= -limit && facts.max(value) <= limit;
}

static Value clamp(Emitter &e, Value value, int64_t least, int64_t most) {
  return e.fold<arith::MaxSIOp>(e.fold<arith::MinSIOp>(value, e.i64(most)), e.i64(least));
}

// Registers that differ only in the bits with known steps form a group. With l and r for the two
// sides in its first register, another compares l + a with r + b, or else a - b with r - l. The
// first of those is a small constant, so the second can be clamped to just outside its range.
bool emitRebasedComparison(Emitter &e, arith::CmpIOp comparison) {
  Value lhs = comparison.getLhs(), rhs = comparison.getRhs();
  CmpIPredicate predicate = comparison.getPredicate();
  if (!isI64Tile(lhs) || predicate >= CmpIPredicate::ult)
    return false;
  bool isLhsWide = !isWithin(lhs, maxValue, e.facts), isRhsWide = !isWithin(rhs, maxValue, e.facts);
  Layout layout = hlgpu::layoutOf(lhs);
  SmallVector<int64_t> offsets{0};
  uint32_t grouped = 0;
  for (uint32_t reg = 1; reg < layout.registerCount(); reg *= 2) {
    std::optional<int64_t> left = stepOf(lhs, layout.position(reg));
    std::optional<int64_t> right = stepOf(rhs, layout.position(reg));
    // A side that may wrap has to be one value in the whole group.
    bool isKnown = left && right && !(isLhsWide && *left) && !(isRhsWide && *right);
    grouped |= isKnown ? reg : 0;
    for (uint32_t below : llvm::seq(reg))
      offsets.push_back(offsets[below] + (isKnown ? *left - *right : 0));
  }
  auto [least, most] = std::ranges::minmax(offsets);
  if ((isLhsWide && isRhsWide) || least == most || 1U << std::popcount(grouped) < leastRegisters)
    return false;

  Values bounds(offsets.size()), results;
  for (auto [reg, offset] : llvm::enumerate(offsets)) {
    Value &bound = bounds[reg & ~grouped];
    if (!bound) {
      auto side = [&](Value tile, bool isWide) {
        Value value = e.registers(tile)[reg];
        return isWide ? clamp(e, value, -2 * maxValue, 2 * maxValue) : value;
      };
      Value left = side(lhs, isLhsWide);
      Value gap = e.fold<arith::SubIOp>(side(rhs, isRhsWide), left);
      bound = e.fold<arith::TruncIOp>(e.b.getI32Type(), clamp(e, gap, least - 1, most + 1));
    }
    results.push_back(e.fold<arith::CmpIOp>(predicate, e.i32(offset), bound));
  }
  e.define(comparison, results);
  return true;
}

// LLVM shrinks the sums and products that feed these by itself. The least i32 is left out because
// its quotient by -1 is not one.
bool worksIn32Bits(Operation *op, Facts &facts) {
  return isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp, arith::CmpIOp,
             arith::SIToFPOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isI64Tile(operand) && isWithin(operand, INT32_MAX, facts);
         });
}

} // namespace tilec::nvvm
