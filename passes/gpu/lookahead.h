// Whether a load can be made for a later iteration of its loop.
#pragma once

#include "passes/analysis/slice.h"

namespace tilec {

inline scf::ForOp loopOf(Operation *op) { return op->getParentOfType<scf::ForOp>(); }

/// The op before which a load in a loop can be issued knowing only the iteration's number: the load
/// itself, or else the outermost condition around it that takes more than that to work out.
Operation *speculationPoint(Operation *load);

/// The ops of its loop that give a load's address, and the conditions around its speculation point.
Slice lookaheadSlice(Operation *load);

/// Why the role that waits for a load or a copy in a loop cannot also issue it for a later
/// iteration.
std::optional<std::string> lookaheadObstacle(hl::Access load);

/// Moves a load or a copy to just before a condition that is around it, with a clone of what
/// computes its address in there. Loads check their bounds, so this is safe whatever the condition.
void hoistBefore(Operation *load, Operation *condition);

/// The `enabled` operand of an `hlgpu.push` or `hlgpu.copy_async` comes to include `condition`.
void enableOnlyIf(OpBuilder &b, Operation *copy, Value condition);

} // namespace tilec
