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

/// One of the flags of a loop's config.
using LoopFlag = BoolAttr (hl::LoopConfigAttr::*)() const;
inline constexpr LoopFlag warpSpecialize = &hl::LoopConfigAttr::getWarpSpecialize,
                          multiBuffer = &hl::LoopConfigAttr::getMultiBuffer;

/// Empty unless `op` is a loop whose config sets the flag.
std::optional<bool> flagOf(Operation *op, LoopFlag flag);

/// The setting of a flag by the innermost loop around `op` that has one.
std::optional<bool> flagAround(Operation *op, LoopFlag flag);

} // namespace tilec
