#pragma once

#include "reference/number.h"
#include "reference/results.h"

#include <random>
#include <vector>

namespace tilec::cli {

/// A dense row-major array in host memory.
struct Array {
  /// Throws Error if it would not fit in memory.
  Array(DType dtype, std::vector<int64_t> shape);

  /// Elements drawn as `sample` says.
  static Array random(DType dtype, const std::vector<int64_t> &shape,
                      const reference::Sample &sample, std::mt19937_64 &generator);

  int64_t size() const { return bytes.size() / dtypes[dtype].bytes; }
  reference::Number get(int64_t index) const {
    return reference::loadNumber(dtype, &bytes[index * dtypes[dtype].bytes]);
  }
  /// A long double holds every value of every dtype exactly.
  long double at(int64_t index) const {
    return dtypes[dtype].isFloat ? get(index).real : static_cast<long double>(get(index).integer);
  }
  /// Rounds to a float dtype. Throws Error if an integer one cannot hold the value.
  void set(int64_t index, long double value);

  tilec_argument argument() {
    return {bytes.data(), dtype, static_cast<int32_t>(shape.size()), shape.data(), nullptr};
  }

  DType dtype;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

} // namespace tilec::cli
