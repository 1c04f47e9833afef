// The choices that change a kernel's speed but not its meaning, under Helion's names.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilec {

/// What is absent or empty is left to the default.
struct Config {
  /// Throws Error, naming the key and what is legal, for an unknown key or impossible value.
  static Config parse(const std::string &json);
  std::string json() const;

  std::vector<int64_t> blockSizes;
  std::optional<int64_t> numWarps, numStages, maxnreg, numSmMultiplier;
  std::vector<std::vector<int64_t>> loopOrders;
  std::vector<int64_t> l2Groupings, rangeUnrollFactors, rangeNumStages;
  std::optional<std::string> pidType, dotPrecision;
  /// At most one of the two forms of `load_eviction_policies` is used.
  std::vector<std::string> evictionByLoad;
  std::map<std::string, std::string> evictionByTensor;
  /// Keys that ask for something that tilec does not do.
  std::vector<std::string> ignored;
};

} // namespace tilec
