// One CTA: the state that its warps share, and the schedule that interleaves them.
#pragma once

#include "emulator/checked_memory.h"
#include "emulator/mbarrier.h"
#include "emulator/tensor_memory.h"
#include "emulator/warp.h"

#include <atomic>
#include <deque>

namespace tilec::emulator {

/// What the CTAs of a launch have in common.
struct Launch {
  const Kernel &kernel;
  const LaunchOptions &options;
  std::vector<std::byte> parameters;
  /// The caller's buffers, then the module's variables.
  std::vector<std::span<std::byte>> memory;
  /// Once it is set, every CTA stops where it is.
  std::atomic<bool> isCancelled = false;
};

/// Runs one block of the grid after another, reusing its storage.
class Cta {
public:
  explicit Cta(const Launch &launch);
  void run(uint64_t block);

  /// A warp arrives at a named barrier, which needs `threads`, or else every warp still running.
  /// `votes` is its contribution to a bar.red.
  void arrive(Warp &warp, uint64_t id, std::optional<uint64_t> threads, bool waits,
              LaneMask votes = 0, std::function<void(unsigned yes, unsigned all)> deliver = {});
  /// Runs `completion` after a delay that the seed picks, and no sooner than `notBefore`. Gives
  /// the moment chosen.
  uint64_t completeLater(std::function<void()> completion, uint64_t notBefore = 0);
  uint64_t random();
  void checkSharedBounds(uint64_t address, uint64_t size) const;

  const Launch &launch;
  const Kernel &kernel;
  std::array<uint32_t, 3> position{};
  /// Counts whatever may let a stalled warp go on.
  uint64_t events = 1;
  /// Counted toward the step limit, or an endless loop of costly instructions would run for hours.
  uint64_t accesses = 0;
  std::deque<Warp> warps;
  GlobalMemory global;
  CheckedMemory shared;
  Mbarriers mbarriers;
  TensorMemory tensorMemory;
  /// Carries order from fences and releasing atomics to later fences and acquiring atomics.
  VectorClock fences;

  struct BulkCopy {
    Stamp stamp;
    unsigned warp;
  };
  /// The last of each agent. Someone must have waited for them before the CTA exits.
  std::map<Agent, BulkCopy> lastBulkCopies;

private:
  struct NamedBarrier {
    std::optional<uint64_t> threads;
    unsigned arrivedWarps = 0;
    unsigned yesVotes = 0;
    unsigned allVotes = 0;
    std::vector<std::function<void(unsigned, unsigned)>> deliveries;
    VectorClock clock;
  };

  void start(uint64_t block);
  Warp *pickWarp();
  void completeNext();
  void openIfFull(unsigned id);
  [[noreturn]] void reportDeadlock() const;
  void checkNothingInFlight();

  uint32_t sharedEnd;
  unsigned runningWarps = 0;
  uint64_t randomState = 0;
  /// Instructions executed so far: the CTA's measure of time.
  uint64_t now = 0;
  std::multimap<uint64_t, std::function<void()>> completions;
  std::array<NamedBarrier, 16> barriers;
};

} // namespace tilec::emulator
