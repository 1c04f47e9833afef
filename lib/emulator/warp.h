// One warp: its registers, its divergent paths, and what it has synchronised with.
#pragma once

#include "emulator/ordering.h"

namespace tilec::emulator {

class Cluster;
class Cta;

inline constexpr unsigned warpsPerGroup = 4;

template <class T>
using Lanes = std::array<T, warpSize>;

/// Whether the next wgmma needs a wgmma.fence: it does at first, and once results that were waited
/// for have been used.
enum class WgmmaFence { Needed, Done, DoneAndWaited };

class Warp {
public:
  Warp(Cta &cta, unsigned index);

  /// Readies the warp for the CTA's next block.
  void start(LaneMask lanes);
  bool finished() const { return alive == 0; }
  bool runnable() const;
  /// Executes up to `budget` instructions, and says how many.
  uint64_t run(uint64_t budget);
  /// What an unfinished warp is doing, for a report of deadlock.
  std::string describeWait() const;
  /// Throws the Fault that names the current instruction and thread.
  [[noreturn]] void report(std::string_view problem) const;

  template <class T>
  T *lanesOf(Register reg) {
    return reinterpret_cast<T *>(rows[reg.row].words.data());
  }
  uint64_t read(Register reg, unsigned lane) {
    return reg.bits == 64 ? lanesOf<uint64_t>(reg)[lane] : lanesOf<uint32_t>(reg)[lane];
  }
  void write(Register reg, unsigned lane, uint64_t value) {
    if (reg.bits == 64)
      lanesOf<uint64_t>(reg)[lane] = value;
    else
      lanesOf<uint32_t>(reg)[lane] = value;
  }
  /// `values` has a word or double word for every lane, as `reg` has.
  void commit(Register reg, const void *values, LaneMask lanes);
  Lanes<uint64_t> widen(Register reg);
  void commitNarrowing(Register reg, const Lanes<uint64_t> &values, LaneMask lanes);
  LaneMask test(Register predicate);
  /// The value of an operand that all of `lanes` must agree on.
  uint64_t uniform(Register reg, LaneMask lanes);

  /// The index of the first of the four warps that this one issues warpgroup instructions with.
  unsigned warpgroup() const;

  void jump(LaneMask lanes, uint32_t target);
  void exit(LaneMask lanes);
  /// Repeats the current instruction once something has happened in the cluster.
  void stall();
  /// Notes a failed poll. Polling again when nothing has happened stalls instead of spinning.
  void pollFailed();
  /// Notes an atomic load, and a digest of what it saw where. One that keeps seeing the same
  /// stalls.
  void notePoll(uint64_t seen);

  uint32_t &timeOf(Stream stream) { return known.clock[agentOf(stream, agent)]; }
  /// An access by the current instruction. An asynchronous one joins its stream's open batch.
  Access access(Stream stream = Threads) const;
  /// Gives the time of the batch, which is what a wait for it learns.
  uint32_t closeBatch(Stream stream) { return ++closedBatches[stream]; }
  void commitGroup(Stream stream) { groups[stream].push_back(closeBatch(stream)); }
  /// Learns that all but the last `pending` groups are complete.
  void waitGroups(Stream stream, uint64_t pending);
  /// Adds what this warp knows to `clock`.
  void release(VectorClock &clock);
  /// Lets other CTAs see the stores of this CTA that the warp knows of, once it next releases.
  void publishStores();
  void synchronizeLanes();
  /// Waits for the warp's loads from shared memory.
  void drainLoads() { timeOf(Drained) = timeOf(Threads); }
  /// The current instruction's results arrive when the stream's open batch completes.
  void deferResults(Stream stream);
  /// The current instruction's results come from shared memory, and arrive when they are used.
  void deferLoadedResults();

  Cta &cta;
  Cluster &cluster;
  /// Its number in the CTA, and in the cluster's clocks.
  const unsigned index;
  const Agent agent;
  LaneMask alive = 0;
  /// The instruction that is executing, and the lane to blame if it faults.
  uint32_t pc = 0;
  unsigned currentLane = 0;
  /// The named barrier at which the warp sleeps.
  std::optional<unsigned> barrier;
  /// The round of the cluster's barrier at which it has arrived and not yet waited.
  std::optional<uint32_t> awaitedRound;
  /// Which of its CTA's `pairSteps` it has begun and waits at.
  std::optional<size_t> awaitedPairStep;
  LaneMask carry = 0;
  Knowledge known;
  /// By stream, the time of each group committed.
  std::array<std::vector<uint32_t>, StreamCount> groups;
  /// Whether the kernel before this one may still be running.
  bool early = false;
  WgmmaFence wgmmaFence = WgmmaFence::Needed;
  /// Each lane's local memory, one after another.
  std::vector<std::byte> local;

private:
  struct alignas(64) Row {
    Lanes<uint32_t> words;
  };

  /// Lanes that are at the same instruction.
  struct Path {
    uint32_t pc;
    LaneMask lanes;
    /// The cluster's count of events when the path stalled; zero if it has not.
    uint64_t stalledAt = 0;
  };

  bool selectPath();
  void step();
  bool awaitMembers(Register members, LaneMask lanes);
  void followRegisters(const Instruction &instruction);

  const Kernel &kernel;
  std::vector<Row> rows;
  /// By row, the asynchronous operation that last produced it.
  std::vector<Stamp> producers;
  std::array<uint32_t, StreamCount> closedBatches{};
  std::vector<Path> paths;
  size_t current = 0;
  std::pair<uint32_t, uint64_t> lastFailedPoll, lastPoll;
  uint32_t samePolls = 0;
};

} // namespace tilec::emulator
