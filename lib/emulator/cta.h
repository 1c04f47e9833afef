// One CTA: the state that its warps share.
#pragma once

#include "emulator/checked_memory.h"
#include "emulator/mbarrier.h"
#include "emulator/tensor_memory.h"
#include "emulator/warp.h"

#include <deque>

namespace tilec::emulator {

struct Launch;

/// As on the hardware, a shared address holds its CTA's rank in the cluster from bit 24 up.
inline constexpr unsigned rankShift = 24;
constexpr uint32_t rankOf(uint32_t address) { return address >> rankShift; }
constexpr uint32_t sharedOffsetOf(uint32_t address) { return address & ((1U << rankShift) - 1); }
/// The same place in the CTA of another rank.
constexpr uint32_t withRank(uint32_t address, unsigned rank) {
  return sharedOffsetOf(address) | rank << rankShift;
}

class Cta {
public:
  Cta(Cluster &cluster, unsigned rank);

  /// Readies the CTA for the block of the grid at `where`.
  void start(const Extents &where);
  /// Notes that a warp has finished. After the last, faults if anything still uses the CTA.
  void retireWarp();
  bool hasExited() const { return runningWarps == 0; }

  /// A warp arrives at a named barrier, which needs `threads`, or else every warp still running.
  /// `votes` is its contribution to a bar.red.
  void arrive(Warp &warp, uint64_t id, std::optional<uint64_t> threads, bool waits,
              LaneMask votes = 0, std::function<void(unsigned yes, unsigned all)> deliver = {});

  /// Accepts the shared memory of any CTA of the cluster.
  void checkSharedBounds(uint32_t address, uint64_t size) const;
  /// The shared memory that holds an access by a warp of this CTA. Checks its bounds.
  CheckedMemory &sharedAt(Warp &warp, const Stamp &stamp, uint32_t address, uint32_t size) {
    uint64_t offset = address - (rank << rankShift);
    return offset >= sharedBase && offset + size <= sharedEnd
               ? shared
               : remoteSharedAt(warp, stamp, address, size);
  }
  /// Faults unless `warp` can be sure that this CTA has started, and it has not exited.
  void checkRunning(const Warp &warp) const;
  /// Notes a use of this CTA's shared memory that it must outlive: a bulk copy, or an access by
  /// another CTA.
  void mustOutlive(Warp &warp, const Stamp &stamp);

  Cluster &cluster;
  const Launch &launch;
  const Kernel &kernel;
  const unsigned rank;
  Extents position{};
  std::deque<Warp> warps;
  CheckedMemory shared;
  Mbarriers mbarriers;
  TensorMemory tensorMemory;
  /// Carries order from fences and releasing atomics to later fences and acquiring atomics.
  VectorClock fences;
  /// The instructions that the CTA has begun which need the other CTA of its pair, as words.
  std::vector<std::string> pairSteps;
  /// Whether it has seen that a request to cancel a cluster failed.
  bool hasSeenRefusal = false;

private:
  struct NamedBarrier {
    std::optional<uint64_t> threads;
    unsigned arrivedWarps = 0;
    unsigned yesVotes = 0;
    unsigned allVotes = 0;
    std::vector<std::function<void(unsigned, unsigned)>> deliveries;
    VectorClock clock;
  };

  struct Use {
    Stamp stamp;
    Warp *warp;
  };

  CheckedMemory &remoteSharedAt(Warp &warp, const Stamp &stamp, uint32_t address, uint32_t size);
  void openIfFull(unsigned id);
  void checkNothingInFlight();

  uint32_t sharedEnd;
  unsigned runningWarps = 0;
  std::array<NamedBarrier, 16> barriers;
  /// By agent, the last of the uses that the CTA must outlive.
  std::map<Agent, Use> lastUses;
};

} // namespace tilec::emulator
