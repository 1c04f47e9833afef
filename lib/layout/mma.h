// The layouts that matrix products take.
#pragma once

#include "layout/layout.h"

namespace tilec::layout {

/// An m x k by k x n product.
///
/// One `mma.sync` covers 16 x 8 of the accumulator and 32 bytes of k. In all three operands, lane
/// bits 2-4 pick the row (the column, for the right operand), and lane bits 0-1 pick a run along
/// the other axis: of two elements in the accumulator, and of four bytes in the others. A tile that
/// is smaller than an instruction is repeated to fill it.
struct MmaShape {
  /// The elements of k that one instruction consumes.
  uint32_t step() const { return tensorCores ? 32 / elementBytes : 1; }

  /// With `rowsFirst`, warps split the rows as far as they can, so that the result can be the left
  /// operand of another product without leaving its warp. Otherwise each gets as square a part as
  /// possible, which needs the fewest operand elements.
  Layout accumulator(int warps, bool rowsFirst) const;
  bool acceptsAccumulator(const Layout &acc) const;
  Layout lhs(const Layout &acc) const;
  Layout rhs(const Layout &acc) const;

  uint32_t m, n, k;
  int elementBytes;
  /// False for one FMA at a time.
  bool tensorCores;
};

} // namespace tilec::layout
