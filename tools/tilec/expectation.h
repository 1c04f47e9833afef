#pragma once

#include "arguments.h"
#include "tolerance.h"

namespace tilec::cli {

/// A kernel's arguments before a launch, and what the reference evaluator makes of them.
class Expectation {
public:
  /// How much of a problem is evaluated if all of it would take more than a few seconds.
  enum class Coverage { Whole, Sample };

  /// Throws Error if an output is left partly unwritten, depends on unwritten memory or holds a
  /// NaN, since nothing could then be said to match it. A sample shows only the last.
  Expectation(const Options &options, Program &program, const Inputs &inputs, const Sizes &sizes,
              const Build &build, Coverage coverage = Coverage::Whole);

  /// The largest share of the tolerance that any element of `after` uses. Throws Error, naming the
  /// first element, if that is more than all of it.
  double compare(const std::vector<Array> &after) const;

  /// Whether only a sample has been evaluated.
  bool isSample() const { return !results.empty() && results.front().positions.has_value(); }
  /// Compares the results of a launch, and from now on expects all of later ones to be near them.
  void adopt(std::vector<Array> after);

  /// The results that are not all zeros, but so small beside their tolerance that zeros would pass,
  /// and those of which a sample has no element.
  std::vector<std::string> unverifiable() const;

  std::vector<Array> before;

private:
  struct Result {
    std::string name;
    size_t argument;
    Array expected;
    Tolerance tolerance;
    /// For a sample, where in the argument each element of `expected` is.
    std::optional<std::vector<int64_t>> positions;
  };

  void compareWithAdopted(const Result &result, const Array &actual) const;

  std::vector<Result> results;
  std::vector<Array> adopted;
};

} // namespace tilec::cli
