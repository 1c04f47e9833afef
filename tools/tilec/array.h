#pragma once

#include "reference/number.h"
#include "reference/results.h"

#include <random>
#include <vector>

namespace tilec::cli {

/// An array in host memory. Its elements are numbered in row-major order, whatever its strides.
struct Array {
  /// Throws Error if it would not fit in memory.
  Array(DType dtype, std::vector<int64_t> shape, std::vector<int64_t> strides = {});

  /// Elements drawn as `sample` says.
  static Array random(DType dtype, const std::vector<int64_t> &shape,
                      const reference::Sample &sample, std::mt19937_64 &generator);

  /// The same elements, laid out as a kernel's `hl::strides` ask.
  Array withStrides(std::vector<int64_t> strides) const;

  int64_t size() const { return elements; }
  reference::Number get(int64_t index) const {
    return reference::loadNumber(dtype, &bytes[offsetOf(index)]);
  }
  long double at(int64_t index) const { return reference::valueOf(dtype, get(index)); }
  std::string_view bytesAt(int64_t index) const {
    return {reinterpret_cast<const char *>(&bytes[offsetOf(index)]),
            static_cast<size_t>(dtypes[dtype].bytes)};
  }
  /// Rounds to a float dtype. Throws Error if an integer one cannot hold the value.
  void set(int64_t index, long double value);

  tilec_argument argument() {
    return {bytes.data(), dtype, static_cast<int32_t>(shape.size()), shape.data(),
            strides.empty() ? nullptr : strides.data()};
  }

  DType dtype;
  std::vector<int64_t> shape;
  /// In elements, and not negative. Empty if it is dense.
  std::vector<int64_t> strides;
  std::vector<std::byte> bytes;

private:
  size_t offsetOf(int64_t index) const;

  int64_t elements = 1;
};

} // namespace tilec::cli
