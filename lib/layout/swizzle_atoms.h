// The order in shared memory that TMA, `wgmma` and `tcgen05` agree on.
//
// A swizzle atom is 8 rows of 32, 64 or 128 bytes, in which bits 7 and up of an element's address
// flip bits 4 and up. A tile is cut into columns of atoms, which lie one after another, each in
// row-major order. A 64 x 128 tile of bf16 with the widest swizzle is two such columns of 8 KB.
#pragma once

#include "layout/shared.h"

namespace tilec::layout {

struct SwizzleAtoms {
  /// TMA moves at most so many elements along each axis at once.
  static constexpr uint32_t maxBoxSize = 256;

  /// The elements in a row of an atom.
  uint32_t width() const;
  /// Where an element is before the swizzle, in bytes. Descriptors and TMA take such addresses.
  uint32_t offsetOf(uint32_t row, uint32_t column) const;
  Swizzle swizzle() const;

  /// The rows are all of the tile's axes but the last.
  uint32_t rows, columns;
  int elementBytes;
  /// An atom's width in bytes, or 0 for no swizzle.
  uint32_t swizzleWidth;
};

} // namespace tilec::layout
