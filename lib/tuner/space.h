#pragma once

#include "config/config.h"
#include "config/target.h"

namespace tilec::tuner {

/// What a config does not show of the kernel that it is for.
struct Subject {
  const Target &target;
  std::vector<std::string> tensors;
  /// The choices for each `hl::tunable`.
  std::map<std::string, std::vector<int64_t>> tunables = {};
};

/// The configs one step from `config`, which the compiler has completed for the kernel, so that its
/// lists show what there is to tune. None differs in `dot_precision`.
std::vector<Config> neighbours(const Config &config, const Subject &subject);

} // namespace tilec::tuner
