// Reads integer and logical arithmetic, whatever way a kernel spells it.
#pragma once

#include "dialects/hl/dialect.h"

#include <llvm/ADT/MapVector.h>

namespace tilec {

/// A sum of multiples of integer scalars, which wraps as i64 arithmetic does.
struct Sum {
  /// Takes `value` apart as far as it is made of i64 sums and of products with constants.
  void add(Value value, uint64_t factor, int depth = 0);
  void add(const Sum &other);

  llvm::SmallMapVector<Value, uint64_t, 4> terms;
  uint64_t constant = 0;
};

/// Whether `op` only repeats or rearranges the elements of its one operand.
inline bool rearranges(Operation *op) {
  return isa_and_nonnull<hl::SplatOp, hl::BroadcastOp, hl::ReshapeOp, hl::TransposeOp>(op);
}

/// The scalar that is every element of `value`, or null.
Value uniformValueOf(Value value);

/// The integer constant that is every element of `value`.
std::optional<int64_t> uniformConstantOf(Value value);

/// That every element of a boolean is `truth`.
struct Claim {
  /// The same claim about what the boolean negates, copies or rearranges.
  Claim simplified() const;
  /// The claims that it is the conjunction of, or else none.
  SmallVector<Claim, 2> conjuncts() const;
  /// The claims that it is the disjunction of, or else none.
  SmallVector<Claim, 2> disjuncts() const;
  /// What it says of the operands of `comparison`, which is its boolean.
  arith::CmpIPredicate predicateOf(arith::CmpIOp comparison) const {
    return truth ? comparison.getPredicate() : arith::invertPredicate(comparison.getPredicate());
  }

  Value boolean;
  bool truth;
};

} // namespace tilec
