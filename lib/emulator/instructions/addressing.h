// What the instructions that touch memory have in common.
#pragma once

#include "emulator/instructions/opcodes.h"

namespace tilec::emulator {

/// A generic address is a global one, or an offset into a window that no host address reaches.
constexpr uint64_t windowOf(Space space) {
  if (space == Space::ClusterShared)
    space = Space::Shared;
  return space == Space::Generic || space == Space::Global ? 0
                                                           : (0xffff0000 + uint64_t(space)) << 32;
}

/// `Shared` stands for the shared memory of any CTA here, since the address tells which.
struct Location {
  Space space;
  uint64_t address;
};

[[noreturn]] void failMisaligned(Location location, uint32_t alignment);
[[noreturn]] void failNotOwn(const Cta &cta, uint32_t address, uint32_t size);

/// Also makes `lane` the one to blame for a fault.
inline Location locate(Warp &warp, Space space, const Address &address, unsigned lane,
                       uint32_t alignment) {
  warp.currentLane = lane;
  Location location{space == Space::ClusterShared ? Space::Shared : space,
                    warp.read(address.base, lane) + address.offset};
  if (space == Space::Generic) {
    location.space = Space::Global;
    for (Space windowed : {Space::Shared, Space::Local, Space::Parameter})
      if (location.address >> 32 == windowOf(windowed) >> 32)
        location.space = windowed;
  }
  if (location.space != Space::Global)
    location.address = uint32_t(location.address);
  if (location.address & (alignment - 1))
    failMisaligned(location, alignment);
  if (space == Space::Shared && rankOf(location.address) != warp.cta.rank)
    failNotOwn(warp.cta, location.address, alignment);
  return location;
}

/// For instructions that can only mean shared memory, whether the address is generic or not.
inline uint32_t locateShared(Warp &warp, const Address &address, unsigned lane, uint32_t alignment,
                             Space space = Space::Shared) {
  return locate(warp, space, address, lane, alignment).address;
}

Mbarrier &findMbarrier(Warp &warp, const Address &address, unsigned lane,
                       Space space = Space::Shared);
/// Makes `arrivals` once what the warp has so far issued on `stream` is complete.
void arriveOnCompletion(Warp &warp, Mbarrier &barrier, Stream stream, unsigned arrivals);
/// Faults unless an asynchronous write to `address` is in the same CTA as its mbarrier.
void checkBesideMbarrier(uint32_t address, uint32_t mbarrier);

/// The optional `.multicast::cluster` of an instruction, with its mask of CTAs.
struct Multicast {
  explicit Multicast(Decoder &decoder);
  /// The CTAs that the mask names, or without one the CTA that holds the shared `address`.
  SetBits ranks(Warp &warp, unsigned lane, uint32_t address) const;

  std::optional<Register> mask;
};

/// An asynchronous write to shared memory that credits its bytes to an mbarrier of any CTA.
class CopyToMbarrier {
  Warp &warp;
  Mbarrier &barrier;

public:
  CopyToMbarrier(Warp &warp, uint32_t mbarrier);
  /// The mbarrier hears of `bytes` some time later, and then learns `released` too.
  void finish(int64_t bytes, VectorClock released = {});

  /// For the copy's reads and writes, which the caller makes at once.
  Access access;
};

/// Both check bounds and order.
const std::byte *load(Warp &warp, const Access &access, Location location, uint32_t size);
void store(Warp &warp, const Access &access, Location location, uint32_t size, const void *value);

/// Takes the modifiers that only steer caches. Says whether a cache policy operand follows.
bool takeCacheHints(Decoder &decoder);

/// How a load, store or atomic takes part in synchronisation.
struct MemoryOrder {
  bool atomic = false;
  bool acquires = false;
  bool releases = false;
  /// Whether its scope is wider than the CTA, and than the cluster.
  bool leavesCta = false;
  bool leavesCluster = false;

  explicit MemoryOrder(Decoder &decoder);
  void before(Warp &warp) const;
  /// For each location that the instruction reads, before the read, and for each that it writes.
  void noteRead(Warp &warp, Location location) const;
  void noteWrite(Warp &warp, Location location) const;
  void after(Warp &warp) const;
};

/// Takes .v2, .v4 or .v8.
unsigned takeVectorLength(Decoder &decoder);

} // namespace tilec::emulator
