// What `explain` says of the cost model's view of a kernel.
#pragma once

#include "config/target.h"
#include "driver/program.h"

namespace tilec {

struct Prediction {
  /// `config` is complete. Dynamic sizes that are not `given` are those of a large problem.
  Prediction(const model::Sketch &sketch, const Target &target, const Config &config,
             const Sizes &given);

  /// A line with the whole kernel's time, and the sizes that it is for.
  std::string summary;
  /// The time of each, and what bounds it.
  std::vector<std::string> launches;
};

/// A line for each variant by size, if there are several. The one with `config` is marked.
std::string explainClasses(const std::vector<SizedConfig> &classes, const std::string &config);

} // namespace tilec
