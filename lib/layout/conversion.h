// How a tile gets from one layout to another.
#pragma once

#include "layout/layout.h"

namespace tilec::layout {

struct Conversion {
  enum class Kind {
    /// Each thread already holds what it needs.
    Rename,
    /// Each warp already holds what it needs.
    Shuffle,
    /// Each word's 8x8 matrix is transposed, as from a product's result to a right operand.
    Transpose,
    Shared,
  };

  Conversion(const Layout &from, const Layout &to, int elementBytes);

  Kind kind;
  /// Position bits that pick a register before, and a thread after. The thread must choose among
  /// that many registers at run time.
  uint32_t choiceMask;
};

} // namespace tilec::layout
