// The choices that change a kernel's speed but not its meaning, under Helion's names.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilec {

/// A key that has a value for each access. At most one of its forms is used.
struct PerAccess {
  /// Empty for the default.
  std::string of(size_t number, const std::string &tensor) const;
  bool empty() const { return all.empty() && inOrder.empty() && byTensor.empty(); }

  std::string all = {};
  std::vector<std::string> inOrder = {};
  std::map<std::string, std::string> byTensor = {};
};

/// What is absent, empty or 0 is left to the default.
struct Config {
  /// Throws Error, naming the key and what is legal, for an unknown key or impossible value.
  static Config parse(const std::string &json);
  std::string json() const;
  /// With what `launches` says of the launch of that name in place of the general keys.
  Config forLaunch(const std::string &name) const;
  /// Whether it has any key that the compiler could fall short of.
  bool hasRequests() const;

  std::vector<int64_t> blockSizes;
  std::optional<int64_t> numWarps, numStages, maxnreg, numSmMultiplier, occupancy, epilogueSubtile,
      numCtas;
  std::vector<std::vector<int64_t>> loopOrders;
  std::vector<int64_t> l2Groupings, rangeUnrollFactors, rangeNumStages;
  std::vector<std::optional<bool>> rangeWarpSpecializes, rangeMultiBuffers;
  /// Whether the lists above have an entry for every loop, rather than being counted as Helion
  /// does.
  std::optional<bool> entriesPerLoop;
  std::optional<bool> clusterReductions;
  std::optional<bool> expectOnGpu, batchInvariant;
  std::optional<std::string> pidType, dotPrecision, mma, advancedControlsFile;
  PerAccess eviction, indexing, atomicIndexing;
  std::vector<int64_t> reductionLoops;
  std::map<std::string, int64_t> tunables;
  /// The values of dynamic sizes for which the defaults are chosen.
  std::map<std::string, int64_t> typicalSizes;
  /// A config, as JSON, for each of some launches.
  std::map<std::string, std::string> launches;
  /// Keys that ask for something that tilec does not do.
  std::vector<std::string> ignored;
};

/// Moves the keys that name one of `tunables`, where Helion puts them, under the key `tunables`.
std::string nestTunables(const std::string &json, const std::vector<std::string> &tunables);

} // namespace tilec
