// Questions about tensors and the ops that access them.
#pragma once

#include "dialects/hl/dialect.h"

namespace tilec::hl {

/// The argument that `tensor` is, or is a view of.
TensorOp argumentOf(Value tensor);

inline OperandRange sizesOf(Value tensor) {
  return tensor.getDefiningOp<TensorSource>().getSizes();
}

/// Whether the tile's last axis runs along the tensor's last dimension, so that neighbouring lanes
/// are neighbours in memory.
bool isContiguous(Access access);

/// Whether anything nested in `scope` stores to the argument behind `tensor`.
bool isStoredIn(Operation *scope, Value tensor);

} // namespace tilec::hl
