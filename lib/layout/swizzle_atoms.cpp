#include "layout/swizzle_atoms.h"

#include <algorithm>

namespace tilec::layout {

uint32_t SwizzleAtoms::width() const {
  return swizzleWidth ? swizzleWidth / elementBytes : std::min(columns, maxBoxSize);
}

uint32_t SwizzleAtoms::offsetOf(uint32_t row, uint32_t column) const {
  return (column / width() * rows * width() + row * width() + column % width()) * elementBytes;
}

Swizzle SwizzleAtoms::swizzle() const {
  uint32_t flipped = swizzleWidth ? swizzleWidth - 16 : 0;
  Swizzle swizzle;
  for (uint32_t position : bitsOf(rows * columns - 1)) {
    uint32_t offset = offsetOf(position / columns, position % columns);
    swizzle.push_back((offset ^ (offset >> 3 & flipped)) / elementBytes);
  }
  return swizzle;
}

} // namespace tilec::layout
