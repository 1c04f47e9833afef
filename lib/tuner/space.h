#pragma once

#include "config/config.h"

namespace tilec::tuner {

/// The configs one step from `config`, which the compiler has completed for the kernel, so that its
/// lists show what there is to tune. None differs in `dot_precision`.
std::vector<Config> neighbours(const Config &config,
                               const std::map<std::string, std::vector<int64_t>> &tunables = {});

} // namespace tilec::tuner
