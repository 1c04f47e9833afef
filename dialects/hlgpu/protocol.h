#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

/// Checks that roles keep to their sides of each queue and, from the stages at which passes have
/// placed them, that asynchronous work has its waits, releases and fences.
LogicalResult verifyProtocol(LaunchOp launch);

/// Whether `op` puts data in shared memory that TMA or an MMA will read, so that an
/// `hlgpu.proxy_fence` must follow it.
bool needsProxyFenceAfter(Operation *op);

/// Whether `op` may let the async proxy go ahead, so that a fence must come before it.
bool endsFenceRegion(Operation *op);

/// Whether `release` could overtake the loads of its slot, for lack of a fence or a barrier between
/// them. The next copy could then overwrite what they are about to read.
bool overtakesReads(ReleaseOp release);

} // namespace tilec::hlgpu
