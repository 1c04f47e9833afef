// Finds races between the clusters of a grid, in a kernel that releases or acquires at the scope of
// the GPU. Those clusters run one after another, so a wait for a later one is a deadlock.
#pragma once

#include "base/releases.h"
#include "emulator/ordering.h"

namespace tilec::emulator {

class GridOrder {
public:
  explicit GridOrder(const Kernel &kernel) : kernel(kernel) {}

  void startCluster(uint64_t index);
  /// Remembers the last store to the granule at `address`.
  void noteWrite(const Access &access, uint64_t address) {
    writes[address] = {cluster, access.stamp};
  }
  /// Describes the store to that granule by an earlier cluster, if `access` may come before it.
  std::optional<std::string> unorderedWrite(const Access &access, uint64_t address);

  /// Makes a release of all that the warp knows of, which its next atomic write carries.
  void release(Warp &warp);
  /// Makes the warp's earlier atomic reads acquire, and its later atomic writes release.
  void fence(Warp &warp);
  void noteAtomicWrite(const Warp &warp, uint64_t address, bool releases);
  void noteAtomicRead(const Warp &warp, uint64_t address, bool acquires);

private:
  struct Cover {
    uint64_t cluster;
    VectorClock clock;
  };
  using Id = Releases<Cover>::Id;
  struct Write {
    uint64_t cluster;
    Stamp stamp;
  };

  std::vector<Id> acquiredBefore(const Access &access) const;
  void acquire(const Warp &warp, Id release);

  const Kernel &kernel;
  uint64_t cluster = 0;
  std::unordered_map<uint64_t, Write> writes;
  Releases<Cover> graph;
  Id lastRelease = 0;
  /// This cluster's acquires. Each counts only for the warps that have synchronised with it.
  std::vector<std::pair<Stamp, Id>> acquires;
  /// By warp, the release of its last fence, and what its relaxed reads have met since.
  std::map<Agent, Id> fences;
  std::map<Agent, std::vector<Id>> observed;
  /// By a warp, and a cluster and an agent there, the latest time that the first is known to
  /// follow.
  std::map<std::tuple<Agent, uint64_t, Agent>, uint32_t> followed;
};

} // namespace tilec::emulator
