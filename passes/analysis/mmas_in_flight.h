// The one model of asynchronous MMAs: which are running at a point of a block, and which of them an
// op must wait for.
#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// Whether `op` starts an MMA that its own role must wait for. One that accumulates into a queue is
/// waited for by that queue's consumers instead.
bool startsAwaitedMma(Operation *op);

/// The `wgmma` that takes over the accumulator of `mma`, and so may start before that has finished.
Operation *continuationOf(Operation *mma);

/// The buffers that `mmas` have in use.
SmallVector<Value> buffersOf(ArrayRef<Operation *> mmas);

struct MmasInFlight {
  /// How many of the oldest must have finished before `op`. MMAs finish in order.
  size_t awaitedBy(Operation *op) const;
  /// Ends the oldest `count`, and gives them.
  SmallVector<Operation *> finish(size_t count);
  /// Adds `op` if it starts an MMA.
  void pass(Operation *op);

  /// Oldest first.
  SmallVector<Operation *> running;
};

} // namespace tilec
