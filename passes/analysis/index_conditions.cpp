// Arithmetic wraps, so a value is only congruent to the sum that it is read as. The two are equal
// where the sum fits the value's type, which the limits ensure for i64 and the safeguards
// otherwise.
#include "passes/analysis/index_conditions.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec {

using arith::CmpIPredicate;

/// A sum has fewer terms than `maxSteps`, and none above `maxTerm`, so it stays below 2^62.
constexpr int maxSteps = 256;
constexpr int64_t maxTerm = int64_t{1} << 54;
constexpr int64_t maxFactor = int64_t{1} << 24;
constexpr size_t maxFloors = 8;

void IndexConditions::append(const IndexConditions &other) {
  sums.append(other.sums);
  safeguards.append(other.safeguards);
  for (auto [value, limit] : other.limits) {
    int64_t &least = limits.try_emplace(value, limit).first->second;
    least = std::min(least, limit);
  }
}

bool ConditionFinder::isInvariant(Value value) {
  if (loop.isDefinedOutsideOfLoop(value))
    return true;
  if (auto known = invariants.find(value); known != invariants.end())
    return known->second;
  Operation *op = value.getDefiningOp();
  bool is = op && !op->getNumRegions() && isMemoryEffectFree(op) && !isa<hl::InlinePtxOp>(op) &&
            llvm::all_of(op->getOperands(), [&](Value operand) { return isInvariant(operand); });
  return invariants[value] = is;
}

static SmallVector<Sum, 1> plus(ArrayRef<Sum> lefts, ArrayRef<Sum> rights) {
  SmallVector<Sum, 1> sums;
  if (lefts.size() * rights.size() <= maxFloors)
    for (const Sum &left : lefts)
      for (const Sum &right : rights)
        sums.emplace_back(left).add(right);
  return sums;
}

static Sum constantSum(int64_t constant) { return {{}, static_cast<uint64_t>(constant)}; }

ConditionFinder::Floors ConditionFinder::floorsOfLeaf(Value scalar, int64_t factor) {
  int64_t limit = maxTerm / std::abs(factor);
  if (facts.min(scalar) > limit || facts.max(scalar) < -limit)
    return {};
  IndexConditions limited;
  limited.limits[scalar] = limit;
  found.append(limited);
  Sum sum;
  sum.add(scalar, factor);
  return {sum};
}

ConditionFinder::Floors ConditionFinder::floorsOfExtremum(Operation *op, int64_t factor) {
  if (!addNoWrap(op->getOperand(0)) || !addNoWrap(op->getOperand(1)))
    return {};
  Floors left = floorsOf(op->getOperand(0), factor), right = floorsOf(op->getOperand(1), factor);
  if (left.empty() || right.empty())
    return {};
  // A maximum is at least either operand, and a constant one would be on the right.
  if (isa<arith::MinSIOp>(op) == (factor > 0))
    left.append(right);
  return left;
}

/// Of every element of `value`, times `factor`.
ConditionFinder::Floors ConditionFinder::floorsOf(Value value, int64_t factor) {
  if (--stepsLeft < 0 || factor == 0 || std::abs(factor) > maxFactor)
    return {};
  Operation *op = value.getDefiningOp();
  bool isFixed = !hl::isTile(value) && isInvariant(value);
  // Taking an i64 apart lets the terms that two sides share cancel.
  if (isFixed && !value.getType().isInteger(64))
    return floorsOfLeaf(value, factor);
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op)) {
    Floors left = floorsOf(op->getOperand(0), factor);
    return plus(left, floorsOf(op->getOperand(1), isa<arith::AddIOp>(op) ? factor : -factor));
  }
  if (isa_and_nonnull<arith::MulIOp>(op))
    for (int side : {0, 1})
      if (std::optional<int64_t> constant = uniformConstantOf(op->getOperand(side)))
        return *constant < -maxFactor || *constant > maxFactor
                   ? Floors()
                   : floorsOf(op->getOperand(1 - side), factor * *constant);
  if (isFixed || value == loop.getInductionVar())
    return floorsOfLeaf(value, factor);

  if (auto index = dyn_cast_or_null<hl::IndexOp>(op)) {
    // Padding has no value to keep.
    int64_t last =
        std::clamp<int64_t>(facts.max(index.getExtent()), 1, index.getType().getNumElements()) - 1;
    return plus(floorsOf(index.getBegin(), factor),
                constantSum(std::min<int64_t>(factor * last, 0)));
  }
  if (rearranges(op) || isa_and_nonnull<arith::TruncIOp>(op) ||
      (isa_and_nonnull<arith::ExtSIOp>(op) && addNoWrap(op->getOperand(0))))
    return floorsOf(op->getOperand(0), factor);
  if (isa_and_nonnull<arith::MinSIOp, arith::MaxSIOp>(op))
    return floorsOfExtremum(op, factor);
  return {};
}

bool ConditionFinder::addNoWrap(Value value) {
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  if (width == 64)
    return true;
  Floors above = plus(floorsOf(value, 1), constantSum(-llvm::minIntN(width)));
  Floors below = plus(floorsOf(value, -1), constantSum(llvm::maxIntN(width)));
  found.safeguards.append(above);
  found.safeguards.append(below);
  return !above.empty() && !below.empty();
}

bool ConditionFinder::addOrder(Value low, Value high, bool isStrict) {
  if (!addNoWrap(low) || !addNoWrap(high))
    return false;
  Floors highs = floorsOf(high, 1);
  Floors gaps = plus(plus(highs, floorsOf(low, -1)), constantSum(isStrict ? -1 : 0));
  found.sums.append(gaps);
  return !gaps.empty();
}

bool ConditionFinder::add(Claim claim) {
  if (--stepsLeft < 0)
    return false;
  claim = claim.simplified();
  if (!hl::isTile(claim.boolean) && isInvariant(claim.boolean)) {
    // As a signed integer, true is -1.
    Sum &sum = found.sums.emplace_back(constantSum(claim.truth ? -1 : 0));
    sum.add(claim.boolean, claim.truth ? -1 : 1);
    return true;
  }
  if (SmallVector<Claim, 2> parts = claim.conjuncts(); !parts.empty())
    return llvm::all_of(parts, [&](Claim part) { return add(part); });
  for (Claim part : claim.disjuncts()) {
    IndexConditions before = found;
    if (add(part))
      return true;
    found = before;
  }
  auto comparison = claim.boolean.getDefiningOp<arith::CmpIOp>();
  if (!comparison)
    return false;
  CmpIPredicate predicate = claim.predicateOf(comparison);
  if (predicate == CmpIPredicate::slt || predicate == CmpIPredicate::sle)
    return addOrder(comparison.getLhs(), comparison.getRhs(), predicate == CmpIPredicate::slt);
  if (predicate == CmpIPredicate::sgt || predicate == CmpIPredicate::sge)
    return addOrder(comparison.getRhs(), comparison.getLhs(), predicate == CmpIPredicate::sgt);
  return false;
}

std::optional<IndexConditions> ConditionFinder::conditionsFor(Claim claim) {
  found = {};
  stepsLeft = maxSteps;
  return add(claim) ? std::optional(found) : std::nullopt;
}

std::optional<IndexConditions> ConditionFinder::conditionsFor(Value value, int64_t least) {
  found = {};
  stepsLeft = maxSteps;
  found.sums.append(plus(floorsOf(value, 1), constantSum(-least)));
  return found.sums.empty() ? std::nullopt : std::optional(found);
}

} // namespace tilec
