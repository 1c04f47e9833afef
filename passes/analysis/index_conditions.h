// Turns a claim about every element of a tile into conditions on a loop's iteration.
//
// In iteration i of a loop over blocks of 64 keys, for 128 queries from row r, the causal mask is
//
//   index(r)[:, None] >= index(64 i)[None, :]
//
// The left side is at least r, and the right at most 64 i + 63. So the mask is all true wherever
// r - 64 i - 63 >= 0, and that is its condition.
#pragma once

#include "passes/analysis/arithmetic.h"
#include "passes/analysis/facts.h"

namespace tilec {

/// Each term of these sums is the loop's induction variable, or the same in every iteration.
struct IndexConditions {
  void append(const IndexConditions &other);

  /// Sums that must not be negative.
  SmallVector<Sum> sums;
  /// Likewise, but they only rule out overflow, and so are expected to hold in every iteration.
  SmallVector<Sum> safeguards;
  /// How far from zero each scalar may be, for no sum to wrap.
  llvm::MapVector<Value, int64_t> limits;
};

/// Conditions are sufficient, not necessary. There are none for what is not linear in the
/// iteration.
class ConditionFinder {
public:
  ConditionFinder(scf::ForOp loop, Facts &facts) : loop(loop), facts(facts) {}

  std::optional<IndexConditions> conditionsFor(Claim claim);
  /// For the i64 `value` to be at least `least`.
  std::optional<IndexConditions> conditionsFor(Value value, int64_t least);

  /// Whether `value` is the same in every iteration, and could be computed before the loop.
  bool isInvariant(Value value);

private:
  /// Something is no less than the least of these. None means that nothing is known.
  using Floors = SmallVector<Sum, 1>;

  bool add(Claim claim);
  bool addOrder(Value low, Value high, bool isStrict);
  bool addNoWrap(Value value);
  Floors floorsOf(Value value, int64_t factor);
  Floors floorsOfLeaf(Value scalar, int64_t factor);
  Floors floorsOfExtremum(Operation *op, int64_t factor);

  scf::ForOp loop;
  Facts &facts;
  DenseMap<Value, bool> invariants;
  IndexConditions found;
  int stepsLeft = 0;
};

} // namespace tilec
