// Backward slices: the ops that some others need, which can then be repeated in another place.
#pragma once

#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>

namespace tilec {

/// A set of the ops inside a role, a loop or a condition, with all that they depend on in there. A
/// nested loop or condition belongs to it with only the results that are needed. A buffer that is
/// not a queue brings the ops that fill it.
class Slice {
public:
  explicit Slice(Operation *scope) : scope(scope) {}

  void add(Value value);
  /// Adds what says where in its tensor an access goes, but not the access.
  void addAddress(Operation *access);
  /// Adds the loops and conditions between the scope and `op`, but not `op`.
  void addControl(Operation *op);
  /// Adds every op with an effect for which `isKept` holds, with its control.
  void addEffects(function_ref<bool(Operation *)> isKept);

  /// Why repeating the ops at another time, or on other warps, might give other values or would
  /// cost too much. It follows "depends on". Empty if they can be repeated.
  std::optional<std::string> obstacle() const;

  /// Clones the ops in program order. One whose condition is not in the slice is cloned without it.
  void clone(OpBuilder &b, IRMapping &mapping) const { cloneFrom(scope->getRegions(), b, mapping); }

  bool needs(Value value) const { return values.contains(value); }
  ArrayRef<Operation *> getOps() const { return ops.getArrayRef(); }

private:
  void insert(Operation *op);
  void insertResult(Operation *op, unsigned index);
  void close();
  void cloneFrom(MutableArrayRef<Region> regions, OpBuilder &b, IRMapping &mapping) const;
  void cloneControl(OpBuilder &b, Operation *op, IRMapping &mapping) const;

  Operation *scope;
  llvm::SetVector<Operation *> ops;
  DenseSet<Value> values;
  SmallVector<Value> pending;
  /// Whether it needs a value that the scope itself carries from one iteration to the next.
  bool isCarried = false;
};

/// Makes the body of `role` a clone of `slice`, which may be of that role.
void replaceBody(hlgpu::RoleOp role, const Slice &slice);

/// Erases all that no effect of the role depends on, down to the values that its loops carry.
void eraseUnneeded(hlgpu::RoleOp role);

} // namespace tilec
