// Questions about tensors and the ops that access them.
#pragma once

#include "dialects/hl/dialect.h"

namespace tilec::hl {

/// The argument that `tensor` is, or is a view of.
TensorOp argumentOf(Value tensor);

/// The argument or view that `tensor` is, or is a narrowed part of.
TensorSource sourceOf(Value tensor);

inline OperandRange sizesOf(Value tensor) { return sourceOf(tensor).getSizes(); }

/// In elements. Empty if the tensor is dense.
inline OperandRange stridesOf(Value tensor) { return argumentOf(tensor).getStrides(); }

/// Whether neighbours along the last dimension are known to be neighbours in memory.
bool hasUnitStride(TensorOp tensor);

/// Whether `tensor` may be the source of an `hl.view`.
bool canView(Value tensor);

/// In `dims`, a tile axis that runs along no dimension.
inline constexpr int64_t noDim = -1;

/// The tile that a load gives, or that a store or atomic takes.
inline Value tileOf(Access access) {
  return isa<LoadOp, GatherOp>(access) ? access->getResult(0) : access->getOperand(0);
}

inline bool writes(Access access) {
  return hasEffect<MemoryEffects::Write>(access, access.getTensor());
}

/// Whether the tile's last axis runs along the tensor's last dimension.
bool isContiguous(Access access);

/// Whether anything nested in `scope` acquires or releases.
bool hasOrderedAtomics(Operation *scope);

/// Whether anything nested in `scope` waits for another tile of the grid.
bool waitsForTiles(Operation *scope);

/// Whether anything nested in `scope` writes to the argument behind `tensor`. If `scope` has
/// ordered atomics, that may also be another instance's code, from anywhere in the launch.
bool isStoredIn(Operation *scope, Value tensor);

} // namespace tilec::hl
