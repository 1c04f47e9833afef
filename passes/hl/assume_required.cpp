#include "passes/analysis/arithmetic.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"

#include <numeric>

namespace tilec {

#define GEN_PASS_DEF_ASSUMEREQUIRED
#include "passes/passes.h.inc"

using arith::CmpIPredicate;

/// Records that `value` is zero, if it is a remainder by a constant.
static void assumeDivides(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa<arith::RemSIOp, arith::AndIOp>(op))
    return;
  int64_t constant = getConstantIntValue(op->getOperand(1)).value_or(0);
  // Factors this small cannot overflow their least common multiple.
  if (constant < 1 || constant > INT32_MAX)
    return;
  Required required = Required::of(op->getOperand(0));
  if (required.multiple > INT32_MAX)
    return;
  int64_t factor =
      isa<arith::RemSIOp>(op) ? constant : int64_t{1} << llvm::countr_one<uint64_t>(constant);
  required.multiple = std::lcm(required.multiple, factor);
  required.attachTo(op->getOperand(0));
}

static void assumeComparison(Value value, CmpIPredicate predicate, int64_t constant) {
  if (predicate == CmpIPredicate::eq && constant == 0)
    assumeDivides(value);
  Required required = Required::of(value);
  if (predicate == CmpIPredicate::sgt && constant < INT64_MAX)
    required.least = std::max(required.least, constant + 1);
  if (predicate == CmpIPredicate::slt && constant > INT64_MIN)
    required.most = std::min(required.most, constant - 1);
  if (predicate == CmpIPredicate::sge || predicate == CmpIPredicate::eq)
    required.least = std::max(required.least, constant);
  if (predicate == CmpIPredicate::sle || predicate == CmpIPredicate::eq)
    required.most = std::min(required.most, constant);
  required.attachTo(value);
}

static void assume(Claim claim) {
  claim = claim.simplified();
  llvm::for_each(claim.conjuncts(), assume);
  // Canonicalisation has put any constant on the right.
  auto comparison = claim.boolean.getDefiningOp<arith::CmpIOp>();
  if (comparison && comparison.getLhs().getType().isInteger(64))
    if (std::optional<int64_t> constant = getConstantIntValue(comparison.getRhs()))
      assumeComparison(comparison.getLhs(), claim.predicateOf(comparison), *constant);
}

namespace {
struct AssumeRequired : impl::AssumeRequiredBase<AssumeRequired> {
  void runOnKernel() override {
    for (auto require : getOperation().getOps<hl::RequireOp>())
      assume({require.getCondition(), true});
  }
};
} // namespace

} // namespace tilec
