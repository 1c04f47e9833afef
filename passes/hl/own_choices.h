// The parts of a config that a kernel names itself: tunables, bounded blocks and named launches.
#pragma once

#include "config/config.h"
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

} // namespace tilec
