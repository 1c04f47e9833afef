// The steps by which hl-bind-config fits a config to a kernel.
#pragma once

#include "config/config.h"
#include "config/target.h"
#include "dialects/hl/dialect.h"

namespace tilec {

/// Makes each `hl.tunable` a constant, and completes the key. Throws Error for a name or value that
/// the kernel does not offer, and for a name in `launches` that no loop has.
void bindTunables(hl::KernelOp kernel, Config &config);

/// Takes in the `block_sizes` of `launches`, and keeps each `hl::blockSize` within its bounds. The
/// config is complete, and `given` are the blocks that the user chose.
void settleBlocks(hl::KernelOp kernel, Config &config, ArrayRef<int64_t> given);

/// The config of the launch that `loop` is or is in.
Config configFor(hl::LoopOp loop, const Config &config);

/// Drops the entries of a list that the kernel has nothing for.
template <typename T>
void trim(std::vector<T> &list, size_t count, StringRef key, Location loc) {
  if (list.size() <= count)
    return;
  emitRemark(loc) << key << " has " << list.size() << " entries, but the kernel has a use for "
                  << count << "; the rest are ignored";
  list.resize(count);
}

/// Gives each loop its own entry in `loop_orders`, `l2_groupings` and the `range_` lists, which
/// Helion counts otherwise. It sets `entries_per_loop` if the two ways differ for this kernel.
void giveEachLoopItsEntries(hl::KernelOp kernel, Config &config);

/// Completes `reduction_loops`, and leaves on each launch what it asks of that one.
void planRolling(hl::KernelOp kernel, Config &config);

/// A copy of a planned kernel with its axes rolled, for choosing blocks that suit the pieces.
OwningOpRef<hl::KernelOp> rolledCopy(hl::KernelOp kernel);

/// The type `bound` of a tile that was `tuned` before its blocks had sizes. If a block happens to
/// be as long as a rolled axis, the type says which axes are blocks, until they have been rolled.
RankedTensorType markBlocks(hl::KernelOp kernel, RankedTensorType tuned, RankedTensorType bound);

/// Fills in what `config` leaves out, from the shapes of the kernel's tiles and the size of the
/// chip. Lists with an entry for each loop or load get only the entries that matter.
void completeConfig(Config &config, hl::KernelOp kernel, const Target &target);

} // namespace tilec
