#include "layout/layout.h"

#include <algorithm>

namespace tilec::layout {

uint32_t multiply(std::span<const uint32_t> columns, uint32_t input) {
  uint32_t output = 0;
  for (size_t bit = 0; bit < columns.size(); ++bit)
    if (input >> bit & 1)
      output ^= columns[bit];
  return output;
}

int rank(std::vector<uint32_t> columns) {
  int independent = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    independent += columns[i] != 0;
    for (size_t j = i + 1; j < columns.size(); ++j)
      columns[j] = std::min(columns[j], columns[j] ^ columns[i]);
  }
  return independent;
}

std::vector<uint32_t> bitsOf(uint32_t mask) {
  std::vector<uint32_t> bits;
  for (; mask; mask &= mask - 1)
    bits.push_back(mask & -mask);
  return bits;
}

uint32_t extract(uint32_t value, uint32_t mask) {
  uint32_t packed = 0;
  for (uint32_t next = 1; mask; mask &= mask - 1, next <<= 1)
    if (value & mask & -mask)
      packed |= next;
  return packed;
}

uint32_t deposit(uint32_t value, uint32_t mask) {
  uint32_t spread = 0;
  for (; mask; mask &= mask - 1, value >>= 1)
    if (value & 1)
      spread |= mask & -mask;
  return spread;
}

uint32_t axisMask(std::span<const int64_t> shape, size_t axis) {
  uint32_t mask = shape[axis] - 1;
  for (int64_t size : shape.subspan(axis + 1))
    mask *= size;
  return mask;
}

std::vector<uint32_t> transposition(std::span<const int64_t> shape,
                                    std::span<const int64_t> order) {
  std::vector<uint32_t> columns;
  uint32_t next = 1;
  for (size_t i = order.size(); i-- > 0;) {
    for (uint32_t bit : bitsOf(axisMask(shape, order[i]))) {
      size_t index = std::countr_zero(bit);
      columns.resize(std::max(columns.size(), index + 1));
      columns[index] = next;
      next <<= 1;
    }
  }
  return columns;
}

Layout Layout::blocked(uint32_t elements, uint32_t width, int warps) {
  Layout layout{elements, {}};
  for (uint32_t thread = 1; thread < 32U * warps; thread <<= 1)
    layout.threads.push_back(thread * width & (elements - 1));
  return layout;
}

uint32_t Layout::copyMask() const {
  uint32_t mask = 0;
  for (size_t bit = 0; bit < threads.size(); ++bit)
    if (!threads[bit])
      mask |= 1U << bit;
  return mask;
}

Layout Layout::without(uint32_t mask) const {
  Layout result{elements >> std::popcount(mask), threads};
  for (uint32_t &step : result.threads)
    step = extract(step, ~mask);
  return result;
}

Layout Layout::mapped(std::span<const uint32_t> columns) const {
  Layout result = *this;
  for (uint32_t &step : result.threads)
    step = multiply(columns, step);
  return result;
}

} // namespace tilec::layout
