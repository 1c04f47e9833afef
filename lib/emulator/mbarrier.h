// The mbarriers of a CTA.
#pragma once

#include "emulator/ordering.h"

#include <deque>

namespace tilec::emulator {

class Cta;

struct Mbarrier {
  /// With its CTA's rank.
  uint32_t address = 0;
  Agent agent = 0;
  /// Its mbarrier.init, with a time of zero once it is invalidated.
  Stamp initialized;
  /// Whether a fence.mbarrier_init has followed that.
  bool isFenced = false;
  uint32_t arrivalsPerPhase = 0;
  int64_t pendingArrivals = 0;
  /// Dips below zero when a copy lands before its bytes are announced.
  int64_t pendingBytes = 0;
  /// How many phases have completed.
  uint64_t phase = 0;
  /// What the arrivals so far knew, and what they knew when the last phase completed.
  VectorClock arrived;
  VectorClock completed;
  /// How many copies have named it, and when the last of them lands.
  uint32_t copies = 0;
  uint64_t lastCopyDue = 0;

  /// Adds to the counts, and completes the phase if both are then zero.
  void update(int64_t arrivals, int64_t bytes);
};

class Mbarriers {
public:
  explicit Mbarriers(Cta &cta) : cta(cta) {}

  void reset() { all.clear(); }
  void initialize(Warp &warp, uint32_t address, uint64_t arrivals);
  void invalidate(Warp &warp, uint32_t address);
  /// Faults unless a live mbarrier is there and `warp` is ordered after its initialisation.
  Mbarrier &find(Warp &warp, uint32_t address);
  /// The same for an operation that signals the mbarrier later. A warp of another CTA makes no
  /// access of its own by that, so this CTA need not hear from the warp again.
  Mbarrier &findToSignal(Warp &warp, uint32_t address);
  /// What fence.mbarrier_init does.
  void fence(const Warp &warp);
  /// The state of each, a line apiece, for a report of deadlock.
  std::string describe() const;

private:
  void checkAddress(uint32_t address) const;
  Mbarrier &findRemote(const Warp &warp, uint32_t address);

  Cta &cta;
  std::deque<Mbarrier> all;
};

} // namespace tilec::emulator
