#pragma once

#include "arguments.h"
#include "tolerance.h"

namespace tilec::cli {

/// A kernel's arguments before a launch, and what the reference evaluator makes of them.
class Expectation {
public:
  /// Throws Error if an output is left partly unwritten, depends on unwritten memory or holds a
  /// NaN, since nothing could then be said to match it.
  Expectation(const Options &options, Program &program, const Inputs &inputs, const Sizes &sizes,
              const Build &build);

  /// The largest share of the tolerance that any element of `after` uses. Throws Error, naming the
  /// first element, if that is more than all of it.
  double compare(const std::vector<Array> &after) const;

  /// The results that are not all zeros, but so small beside their tolerance that zeros would pass.
  std::vector<std::string> unverifiable() const;

  std::vector<Array> before;

private:
  struct Result {
    std::string name;
    size_t argument;
    Array expected;
    Tolerance tolerance;
  };
  std::vector<Result> results;
};

} // namespace tilec::cli
