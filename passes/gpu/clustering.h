// What the CTAs of a cluster do together.
#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// A cluster either has `ctas` neighbouring tiles along `axis`, whose CTAs share their loads, or a
/// single tile, whose CTAs divide the `divided` loops.
struct Clustering {
  /// The nearest to what the grid's config asks for. Its inner loops must be `scf.for`s.
  static Clustering of(hl::LoopOp grid);

  /// Has each CTA run its part of the divided loops. All run the code between those, but only the
  /// first writes there.
  void divide(hl::LoopOp grid, Value rank) const;

  int64_t ctas = 1, axis = -1;
  /// Whether the last cluster along the axis may have CTAs to spare. Those repeat another's tile
  /// without writing anything, since the others need them for their share of the loads.
  bool isRagged = false;
  SmallVector<scf::ForOp> divided = {};
};

/// Puts all that is written or printed in `scope` under a condition.
void writeOnlyIf(Operation *scope, Value condition);

} // namespace tilec
