#pragma once

#include "array.h"

#include <algorithm>

namespace tilec::cli {

/// How far each element of a right result may be from the reference: an absolute term, and a term
/// in proportion to the element.
class Tolerance {
public:
  /// `deviations` are the evaluator's, and may be empty. `atol` and `rtol` each replace their term.
  Tolerance(const Array &expected, std::vector<float> deviations, std::optional<double> atol,
            std::optional<double> rtol);

  double at(int64_t index, double expected) const {
    return (absolute.empty() ? least : least + absolute[index]) + relative * std::abs(expected);
  }
  double largestAbsolute() const {
    return absolute.empty() ? least : least + std::ranges::max(absolute);
  }
  double relativeTerm() const { return relative; }

private:
  std::vector<float> absolute;
  double least = 0, relative = 0;
};

} // namespace tilec::cli
