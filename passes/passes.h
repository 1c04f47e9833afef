#pragma once

#include "dialects/hlgpu/dialect.h"

#include <mlir/IR/Iterators.h>
#include <mlir/Pass/Pass.h>

namespace tilec {

#define GEN_PASS_DECL
#include "passes/passes.h.inc"

/// The attributes with which `hl-bind-config` hands a config's keys to later passes.
namespace attr {
/// On the kernel: the completed config, as JSON.
inline constexpr StringLiteral config = "hl.config";
/// On a grid's `hl.loop`.
inline constexpr StringLiteral warps = "hl.warps", maxRegisters = "hl.max_registers",
                               pidType = "hl.pid_type", smMultiplier = "hl.sm_multiplier",
                               order = "hl.order", l2Grouping = "hl.l2_grouping",
                               occupancy = "hl.occupancy";
/// On a grid's `hl.loop`: each length that it rolls, followed by the size of a piece.
inline constexpr StringLiteral rolled = "hl.rolled";
/// On an `hl.loop`, an array with an entry for each `scf.for` that it becomes; on those, a number.
inline constexpr StringLiteral stages = "hl.stages", unroll = "hl.unroll";
/// Likewise, with 1 for true, -1 for false and 0 where the compiler is to choose.
inline constexpr StringLiteral specialize = "hl.specialize", multiBuffer = "hl.multi_buffer";
/// On a load or store, whether it is to use TMA; on a dot, its engine. Absent if the compiler is to
/// choose.
inline constexpr StringLiteral descriptor = "hl.descriptor", engine = "hl.engine";
/// On the `scf.for` of a persistent grid, whose trips are different program instances.
inline constexpr StringLiteral independent = "hl.independent";
} // namespace attr

inline int64_t integerAttr(Operation *op, StringRef name, int64_t fallback) {
  auto attribute = op->getAttrOfType<IntegerAttr>(name);
  return attribute ? attribute.getInt() : fallback;
}

/// Erases the ops nested in `root` that have no use and no effect but reading.
inline void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace tilec
