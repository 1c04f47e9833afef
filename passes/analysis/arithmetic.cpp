#include "passes/analysis/arithmetic.h"

#include <mlir/Dialect/Utils/StaticValueUtils.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec {

void Sum::add(Value value, uint64_t factor, int depth) {
  Operation *op = depth < 16 && value.getType().isInteger(64) ? value.getDefiningOp() : nullptr;
  if (std::optional<int64_t> known = getConstantIntValue(value)) {
    constant += *known * factor;
  } else if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op)) {
    add(op->getOperand(0), factor, depth + 1);
    add(op->getOperand(1), isa<arith::AddIOp>(op) ? factor : -factor, depth + 1);
  } else if (isa_and_nonnull<arith::MulIOp>(op) && getConstantIntValue(op->getOperand(1))) {
    add(op->getOperand(0), factor * *getConstantIntValue(op->getOperand(1)), depth + 1);
  } else {
    terms[value] += factor;
    if (!terms[value])
      terms.erase(value);
  }
}

void Sum::add(const Sum &other) {
  constant += other.constant;
  for (auto [value, factor] : other.terms)
    add(value, factor);
}

Value uniformValueOf(Value value) {
  while (rearranges(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return hl::isTile(value) ? nullptr : value;
}

std::optional<int64_t> uniformConstantOf(Value value) {
  Value scalar = uniformValueOf(value);
  return scalar ? getConstantIntValue(scalar) : std::nullopt;
}

/// Whether `op` negates its first operand or copies it. Empty if it does neither.
static std::optional<bool> negatesOperand(Operation *op) {
  if (rearranges(op))
    return false;
  if (!isa_and_nonnull<arith::XOrIOp, arith::CmpIOp>(op) ||
      !getElementTypeOrSelf(op->getOperand(0)).isInteger(1))
    return std::nullopt;
  std::optional<int64_t> other = uniformConstantOf(op->getOperand(1));
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  if (other && (!comparison || comparison.getPredicate() == arith::CmpIPredicate::ne))
    return *other != 0;
  if (other && comparison.getPredicate() == arith::CmpIPredicate::eq)
    return *other == 0;
  return std::nullopt;
}

Claim Claim::simplified() const {
  Claim claim = *this;
  while (std::optional<bool> negates = negatesOperand(claim.boolean.getDefiningOp()))
    claim = {claim.boolean.getDefiningOp()->getOperand(0), claim.truth != *negates};
  return claim;
}

/// `claim`, about each operand of its boolean if that is an `and`, or without `ofAnd` an `or`.
static SmallVector<Claim, 2> ofOperands(Claim claim, bool ofAnd) {
  Operation *op = claim.boolean.getDefiningOp();
  if (ofAnd ? !isa_and_nonnull<arith::AndIOp>(op) : !isa_and_nonnull<arith::OrIOp>(op))
    return {};
  return {{op->getOperand(0), claim.truth}, {op->getOperand(1), claim.truth}};
}

SmallVector<Claim, 2> Claim::conjuncts() const { return ofOperands(*this, truth); }

SmallVector<Claim, 2> Claim::disjuncts() const { return ofOperands(*this, !truth); }

} // namespace tilec
