// Loops whose iterations the CTAs of a cluster divide among themselves.
#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The loops directly in a grid's body whose iterations could run in any order, on any CTA: what
/// they carry is only sums, maxima and minima, and what they write is their own. The grid must not
/// read what it writes.
SmallVector<scf::ForOp> divisibleLoops(hl::LoopOp grid);

/// Gives the CTA with `rank` its run of the loop's iterations, and combines the results of all.
void divideLoop(scf::ForOp loop, Value rank, int64_t ctas);

} // namespace tilec
