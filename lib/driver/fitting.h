// What a kernel gives up when it does not fit. Which buffers it needs at once is known only after
// its layouts are, and its registers only after ptxas, so the driver tries it as planned first.
#pragma once

#include "passes/analysis/resources.h"

namespace tilec {

/// What each launch of a `pipelined` kernel lacks.
SmallVector<Shortage> shortagesOf(hl::KernelOp kernel);

/// Puts a veto on the `count` most demanding asynchronous dots and accesses of each launch that
/// lacks memory, and on all the asynchronous dots of one that lacks registers. `expanded` is a
/// module of that stage. Says whether there was any left to give up.
bool giveUpMostDemanding(ModuleOp expanded, ArrayRef<Shortage> shortages, int count);

} // namespace tilec
