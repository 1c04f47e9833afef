// Where a tensor's elements lie in memory. Every argument here has a valid dtype and shape.
#pragma once

#include "base/dtype.h"

#include <cstddef>
#include <span>

namespace tilec {

inline std::span<const int64_t> shapeOf(const tilec_argument &argument) {
  return {argument.shape, static_cast<size_t>(argument.rank)};
}

bool isEmpty(const tilec_argument &argument);

/// In elements, whether or not the argument spells its strides out.
int64_t strideOf(const tilec_argument &argument, int axis);

/// The memory from its lowest element to its highest. Throws Error if the size overflows.
std::span<std::byte> bytesOf(const tilec_argument &argument);

inline bool intersect(std::span<std::byte> a, std::span<std::byte> b) {
  return a.data() < b.data() + b.size() && b.data() < a.data() + a.size();
}

/// False only if the two certainly share no byte. Column slices of one array do not.
bool mayOverlap(const tilec_argument &first, const tilec_argument &second);

/// False only if its elements are certainly distinct: each axis steps over all the finer ones.
bool mayOverlapItself(const tilec_argument &argument);

/// `count` runs of `bytes` bytes, whose starts are `pitch` apart.
struct Rows {
  std::byte *start;
  size_t bytes, pitch, count;
};

/// A tensor that does not overlap itself, as few sets of rows as its strides allow.
class RowSets {
public:
  explicit RowSets(const tilec_argument &argument);
  int64_t size() const { return sets; }
  Rows operator[](int64_t index) const;

private:
  bool isOuter(int axis) const;

  const tilec_argument &argument;
  Rows first;
  int64_t sets = 0;
};

} // namespace tilec
