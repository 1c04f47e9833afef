// Decides whether one memory access happens before another.
//
// Every access is made by an agent, at a time on that agent's own clock. A warp knows, for each
// agent, the latest time that it has synchronised with. Barriers pass this knowledge between warps.
//
// Asynchronous work is an agent too. Say that warp 0 issues its third group of cp.async:
//
//   cp.async      stamps the bytes (Copies of warp 0, time 3); warp 0 still knows only time 2
//   wait_group 0  warp 0 now knows time 3, and may read what it copied
//   bar.sync      so may every other warp
//
// A missing wait and a missing barrier are thus the same fault, an access that does not know the
// stamp it finds, and both are found whichever way the warps happen to interleave.
#pragma once

#include "emulator/kernel.h"

namespace tilec::emulator {

/// The agents that each warp has.
enum Stream : uint8_t {
  /// Ordinary loads and stores.
  Threads,
  /// cp.async, by group.
  Copies,
  /// wgmma by group, or tcgen05.mma by commit.
  Mmas,
  /// Bulk copies out of shared memory, by group.
  BulkStores,
  TensorLoads,
  TensorStores,
  /// These two make no accesses and keep the time of Threads: up to when its stores are visible to
  /// the async proxy, and up to when its loads have delivered their values.
  Fenced,
  Drained,
  StreamCount
};

inline constexpr unsigned maxWarps = 32;
/// The streams up to here may read.
inline constexpr unsigned readingStreams = TensorLoads + 1;
inline constexpr unsigned maxMbarriers = 256;

using Agent = uint16_t;
constexpr Agent agentOf(Stream stream, unsigned warp) { return stream * maxWarps + warp; }
/// The bulk copies that complete on an mbarrier are an agent of their own.
constexpr Agent agentOfMbarrier(unsigned index) { return StreamCount * maxWarps + index; }

struct VectorClock {
  std::array<uint32_t, agentOfMbarrier(maxMbarriers)> times{};

  uint32_t &operator[](Agent agent) { return times[agent]; }
  uint32_t operator[](Agent agent) const { return times[agent]; }
  void advance(Agent agent, uint32_t time) { times[agent] = std::max(times[agent], time); }
  void join(const VectorClock &other) {
    for (size_t i = 0; i < times.size(); ++i)
      times[i] = std::max(times[i], other.times[i]);
  }
};

/// Stands for the lane of an access that the warp makes as one.
inline constexpr uint8_t wholeWarp = warpSize;

struct Stamp {
  /// Zero if there has been no access.
  uint32_t time = 0;
  uint32_t pc = 0;
  Agent agent = 0;
  uint8_t lane = wholeWarp;
  bool atomic = false;

  unsigned stream() const { return agent / maxWarps; }
  unsigned warp() const { return agent % maxWarps; }
};

/// What one warp has synchronised with.
struct Knowledge {
  VectorClock clock;
  /// The times of the warp's own streams when its lanes last synchronised with one another.
  std::array<uint32_t, StreamCount> acrossLanes{};
};

/// An access that is about to be made.
struct Access {
  Stamp stamp;
  const Knowledge &known;
  unsigned warp;
  bool asyncProxy = false;
  /// Whether the kernel before this one may still be running.
  bool early = false;
  /// Whether it follows the earlier work of its own stream without a wait.
  bool pipelined = false;

  bool knows(const Stamp &earlier) const {
    if (earlier.time > known.clock[earlier.agent])
      return (earlier.atomic && stamp.atomic) || (pipelined && earlier.agent == stamp.agent);
    bool otherLane =
        earlier.lane != stamp.lane && earlier.lane != wholeWarp && stamp.lane != wholeWarp;
    return !otherLane || earlier.warp() != warp ||
           earlier.time <= known.acrossLanes[earlier.stream()] || (earlier.atomic && stamp.atomic);
  }

  /// The async proxy needs more than order: `requirement` is Fenced after a store, Drained after a
  /// load.
  bool crossesProxies(const Stamp &earlier, Stream requirement) const {
    return asyncProxy && earlier.stream() == Threads &&
           earlier.time > known.clock[agentOf(requirement, earlier.warp())];
  }
};

/// "warp 2 at k.cpp:7: PTX line 40 `...`", for the other party to a race.
std::string describe(const Stamp &stamp, const Kernel &kernel);

/// What must come between `earlier` and a conflicting access.
std::string_view remedy(const Stamp &earlier);

} // namespace tilec::emulator
