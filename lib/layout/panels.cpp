#include "layout/panels.h"

#include <algorithm>

namespace tilec::layout {

uint32_t Panels::width() const {
  return span ? span / elementBytes : std::min(columns, maxBoxSize);
}

uint32_t Panels::offsetOf(uint32_t row, uint32_t column) const {
  return (column / width() * rows * width() + row * width() + column % width()) * elementBytes;
}

Swizzle Panels::swizzle() const {
  uint32_t flipped = span ? span - 16 : 0;
  Swizzle swizzle;
  for (uint32_t position : bitsOf(rows * columns - 1)) {
    uint32_t offset = offsetOf(position / columns, position % columns);
    swizzle.push_back((offset ^ (offset >> 3 & flipped)) / elementBytes);
  }
  return swizzle;
}

} // namespace tilec::layout
