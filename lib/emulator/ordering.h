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
//
// A clock has a part for each CTA of the cluster, so races between those are found in the same way.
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
  /// These three make no accesses and keep the time of Threads: up to when its stores are visible
  /// to the async proxy, up to when its loads have delivered their values, and up to when its
  /// stores are visible to other CTAs.
  Fenced,
  Drained,
  Published,
  StreamCount
};

inline constexpr unsigned maxWarps = 32;
/// The streams up to here may read.
inline constexpr unsigned readingStreams = TensorLoads + 1;
inline constexpr unsigned agentsPerCta = 512;
inline constexpr unsigned maxMbarriers = agentsPerCta - StreamCount * maxWarps;

/// A warp goes by the number of its Threads agent.
using Agent = uint16_t;
constexpr Agent agentOfWarp(unsigned rank, unsigned index) { return rank * agentsPerCta + index; }
constexpr Agent agentOf(Stream stream, Agent warp) { return warp + stream * maxWarps; }
/// The copies that complete on an mbarrier are an agent of their own.
constexpr Agent agentOfMbarrier(unsigned rank, unsigned index) {
  return rank * agentsPerCta + StreamCount * maxWarps + index;
}

/// A clock is empty until it is joined with another, and only then may it be indexed.
struct VectorClock {
  std::vector<uint32_t> times;

  uint32_t &operator[](Agent agent) { return times[agent]; }
  uint32_t operator[](Agent agent) const { return times[agent]; }
  void advance(Agent agent, uint32_t time) { times[agent] = std::max(times[agent], time); }
  void join(const VectorClock &other);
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

  unsigned rank() const { return agent / agentsPerCta; }
  unsigned stream() const { return agent % agentsPerCta / maxWarps; }
  unsigned warpIndex() const { return agent % maxWarps; }
  Agent warp() const { return agentOfWarp(rank(), warpIndex()); }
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
  Agent warp;
  bool asyncProxy = false;
  /// Whether the kernel before this one may still be running.
  bool early = false;
  /// Whether it follows the earlier work of its own stream without a wait.
  bool pipelined = false;

  unsigned rank() const { return warp / agentsPerCta; }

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

  /// An ordinary load needs more than order too, if the store was another CTA's.
  bool crossesCtas(const Stamp &earlier) const {
    return earlier.rank() != rank() && earlier.stream() == Threads && stamp.stream() == Threads &&
           !stamp.atomic && earlier.time > known.clock[agentOf(Published, earlier.warp())];
  }
};

/// "warp 2 (k.cpp:7: PTX line 40 `...`)", for the other party to a race. It says which CTA that is
/// in, unless it is the one of rank `from`.
std::string describe(const Stamp &stamp, const Kernel &kernel, unsigned from);

/// What must come between `earlier` and a conflicting access by the CTA of rank `from`.
std::string remedy(const Stamp &earlier, unsigned from);

/// Both of those: "warp 2 (...); it needs a barrier".
std::string explain(const Stamp &earlier, const Kernel &kernel, unsigned from);

/// For a load of `what` that `crossesCtas`.
[[noreturn]] void failUnpublished(std::string_view what, const Stamp &store, const Kernel &kernel);

} // namespace tilec::emulator
