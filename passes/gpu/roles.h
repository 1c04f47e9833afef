// Moving work to a warp of its own.
#pragma once

#include "dialects/hlgpu/dialect.h"

#include <mlir/IR/IRMapping.h>

namespace tilec {

/// Whether one warp could work out, on its own, when `ops` run and with which operands.
bool canRunInRole(ArrayRef<Operation *> ops);

/// Adds a role with copies of `ops`, of the loops around them and of the scalars that they need.
/// Their buffers must be allocated at the start of the launch.
IRMapping cloneIntoRole(ArrayRef<Operation *> ops);

inline bool isInRole(Operation *op) { return op->getParentOfType<hlgpu::RoleOp>(); }

/// The setting of a flag by the innermost loop around `op` that has one.
std::optional<bool> flagAround(Operation *op, StringRef name);

} // namespace tilec
