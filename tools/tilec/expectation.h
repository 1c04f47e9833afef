#pragma once

#include "arguments.h"

namespace tilec::cli {

/// A kernel's arguments before a launch, and what the reference evaluator makes of them.
class Expectation {
public:
  /// Throws Error if an output is left partly unwritten or is not finite, since nothing could then
  /// be said to match it.
  Expectation(const Options &options, Program &program, const Inputs &inputs, const Sizes &sizes,
              const Build &build);

  /// The largest share of the tolerance that any element of `after` uses. Throws Error, naming the
  /// first element, if that is more than all of it.
  double compare(const std::vector<Array> &after) const;

  std::vector<Array> before;

private:
  const Options &options;
  const Signature &signature;
  std::vector<Array> expected;
};

} // namespace tilec::cli
