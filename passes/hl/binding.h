// The steps by which hl-bind-config fits a config to a kernel.
#pragma once

#include "config/config.h"
#include "config/target.h"
#include "dialects/hl/dialect.h"
#include "model/sketch.h"

namespace tilec {

/// What the config's `launches` calls an outermost loop: its name, or else its number.
std::string launchName(hl::LoopOp grid);

/// Throws Error for a tunable, a launch or a size that the config names and the kernel lacks, and
/// for a value that a tunable does not offer.
void checkNames(hl::KernelOp kernel, const Config &config);

/// Makes each `hl.tunable` the constant that the complete config gives it.
void bindTunables(hl::KernelOp kernel, const Config &config);

/// Takes in the `block_sizes` of `launches`, and keeps each `hl::blockSize` within its bounds.
void settleBlocks(hl::KernelOp kernel, Config &config);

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

/// The longest reduced axis that a CTA holds in its registers, unless the config asks.
inline constexpr int64_t longestHeld = 32768;

/// Completes `reduction_loops`, and leaves on each launch what it asks of that one.
void planRolling(hl::KernelOp kernel, Config &config, bool makesRemarks = true);

/// A copy of a planned kernel with its axes rolled, whose tiles are those that will run.
OwningOpRef<hl::KernelOp> rolledCopy(hl::KernelOp kernel);

/// The type `bound` of a tile that was `tuned` before its blocks had sizes. If a block happens to
/// be as long as a rolled axis, the type says which axes are blocks, until they have been rolled.
RankedTensorType markBlocks(hl::KernelOp kernel, RankedTensorType tuned, RankedTensorType bound);

/// Puts the config's lists in the form that the cost model reads, and sketches the traced kernel.
model::Sketch sketchFor(hl::KernelOp kernel, Config &config);

/// Fills in what `config` leaves out, with what the cost model finds fastest. Lists with an entry
/// for each loop or load get only the entries that matter.
void completeConfig(Config &config, hl::KernelOp kernel, const Target &target);

} // namespace tilec
