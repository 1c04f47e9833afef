// The layouts that matrix products take.
#pragma once

#include "layout/layout.h"

namespace tilec::layout {

enum class MmaUnit { Fma, Sync, Wgmma, Tcgen05 };

/// An m x k by k x n product.
///
/// One `mma.sync` covers 16 x 8 of the accumulator and 32 bytes of k. In all three operands, lane
/// bits 2-4 pick the row (the column, for the right operand), and lane bits 0-1 pick a run along
/// the other axis: of two elements in the accumulator, and of four bytes in the others. A tile that
/// is smaller than an instruction is repeated to fill it.
///
/// `wgmma` has the same fragments, with each of four warps on its own 16 of 64 rows. `tcgen05`
/// moves them to and from tensor memory, where each of four warps reaches a quarter of 64 or 128
/// rows.
struct MmaShape {
  /// Whether warps multiply together, asynchronously, with the right operand in shared memory.
  bool isNative() const { return unit > MmaUnit::Sync; }
  /// The rows that one native instruction covers.
  uint32_t rowsAtOnce() const { return unit == MmaUnit::Tcgen05 && m >= 128 ? 128 : 64; }
  uint32_t leastColumns() const { return unit == MmaUnit::Tcgen05 ? 16 : 8; }
  uint32_t columnsAtOnce(const Layout &acc) const;

  /// The elements of k that one instruction consumes.
  uint32_t step() const { return unit == MmaUnit::Fma ? 1 : 32 / elementBytes; }

  /// With `rowsFirst`, warps split the rows as far as they can, so that the result can be the left
  /// operand of another product without leaving its warp. Otherwise each gets as square a part as
  /// possible, which needs the fewest operand elements.
  Layout accumulator(int warps, bool rowsFirst) const;
  bool acceptsAccumulator(const Layout &acc) const;
  Layout lhs(const Layout &acc) const;
  Layout rhs(const Layout &acc) const;

  uint32_t m, n, k;
  int elementBytes;
  MmaUnit unit;
};

} // namespace tilec::layout
