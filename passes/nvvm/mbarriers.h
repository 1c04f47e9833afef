// The pieces of PTX with which warps signal one another through mbarriers.
#pragma once

#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

/// A warp's place in a ring of mbarriers. It counts to twice their number, to know the phase too.
class Cursor {
public:
  /// `variable` holds the count.
  /// One that does not `move` leaves that to another on the same variable.
  Cursor(Emitter &e, Value variable, int64_t slots, bool moves = true);
  /// Moves the variable on, if `enabled` is true or null. The cursor stays.
  void advance(Value enabled = nullptr);

  Value slot;
  /// Of the phase that this round of the ring completes.
  Value parity;

private:
  Emitter &e;
  Value variable, count;
  int64_t slots;
  bool moves;
};

/// A block of PTX that a warp runs if `condition`, which is the same in all its lanes, is true or
/// null. In it the predicate `elected` is true in one lane.
///
/// The branch is not LLVM's, which could then duplicate instructions that warps must run together.
class ElectedBlock : public Instruction {
public:
  ElectedBlock(Emitter &e, Value condition);
  void close();
};

/// Appends a wait for the phase of an mbarrier that has `parity`.
void appendWait(Instruction &block, Value barrier, Value parity);
/// Appends an arrival by the elected thread.
void appendArrival(Instruction &block, Value barrier);
/// Appends an arrival by the elected thread on that mbarrier of the CTA with `rank`.
void appendRemoteArrival(Instruction &block, Value barrier, int64_t rank);
/// Appends an arrival that comes once the elected thread's `tcgen05.mma`s are done. With several
/// `ctas`, it comes in each of them.
void appendCommit(Instruction &block, Value barrier, StringRef ctaGroup, int64_t ctas);

} // namespace tilec::nvvm
