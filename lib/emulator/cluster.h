// One cluster: the CTAs that run together, and the schedule that interleaves their warps. In a
// launch without clusters, each CTA is a cluster of its own.
#pragma once

#include "emulator/cta.h"

#include <atomic>

namespace tilec::emulator {

/// What the clusters of a launch have in common.
struct Launch {
  const Kernel &kernel;
  const LaunchOptions &options;
  /// The CTAs of a cluster along each axis.
  Extents clusterShape;
  std::vector<std::byte> parameters;
  /// The caller's buffers, then the module's variables.
  std::vector<std::span<std::byte>> memory;
  /// Once it is set, every CTA stops where it is.
  std::atomic<bool> isCancelled = false;

  /// The clusters of the grid along each axis.
  Extents clusters() const;
};

/// The place of number `index` in a box whose first axis counts fastest.
Extents positionIn(const Extents &box, uint64_t index);
inline uint64_t volumeOf(const Extents &box) { return uint64_t(box[0]) * box[1] * box[2]; }

/// Runs one cluster of the grid after another, reusing its storage.
class Cluster {
public:
  explicit Cluster(const Launch &launch);
  /// Runs the clusters numbered from `first` up to `end`, but for those that earlier ones cancel.
  void run(uint64_t first, uint64_t end);

  /// Faults if there is no such CTA.
  Cta &ctaOfRank(uint64_t rank);
  /// The CTAs that a multicast names. Faults if the mask is empty or names one that is not there.
  SetBits ranksOf(uint16_t mask) const;
  /// Runs `completion` after a delay that the seed picks, and no sooner than `notBefore`. Gives
  /// the moment chosen.
  uint64_t completeLater(std::function<void()> completion, uint64_t notBefore = 0);
  uint64_t random();

  /// The halves of the cluster's barrier. The wait stalls the warp until the barrier opens.
  void arrive(Warp &warp);
  void wait(Warp &warp);
  /// Takes a cluster that has not started out of the launch, if the seed allows it, and gives the
  /// position of its first CTA.
  std::optional<Extents> cancelAnother();

  const Launch &launch;
  const unsigned size;
  /// Counts whatever may let a stalled warp go on.
  uint64_t events = 1;
  /// Counted toward the step limit, or an endless loop of costly instructions would run for hours.
  uint64_t accesses = 0;
  GlobalMemory global;
  std::deque<Cta> ctas;
  /// Carries order between the `fences` of the CTAs, from one atomic to a later one.
  VectorClock fences;
  /// What picks the place of each allocation that a CTA pair makes together.
  std::vector<uint64_t> pairEntropy;

  struct SeenDescriptor {
    unsigned rank;
    uint64_t bits;
  };
  /// The first matrix descriptor seen, by instruction and start address.
  std::map<std::pair<uint32_t, uint32_t>, SeenDescriptor> descriptors;

private:
  Extents firstCtaOf(uint64_t index) const;
  void start(uint64_t index);
  void runToEnd();
  Warp *pickWarp();
  void completeNext();
  void openIfFull();
  [[noreturn]] void reportDeadlock() const;

  std::vector<Warp *> warps;
  uint64_t randomState = 0;
  /// Instructions executed so far: the cluster's measure of time.
  uint64_t now = 0;
  std::multimap<uint64_t, std::function<void()>> completions;
  /// How often the barrier has opened, what its arrivals know, and what they knew when it did.
  uint32_t rounds = 0;
  VectorClock arrived, opened;
  std::deque<uint64_t> notStarted;
  bool mayCancel = false;
};

} // namespace tilec::emulator
