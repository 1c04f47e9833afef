// Vector accesses to rows whose alignment is known only at run time.
//
// A thread's run of 8 neighbours may start anywhere in an aligned vector:
//
//   memory     | . . . a a a a a | a a a b b b b b | b b b . . . . . |
//
// To load its run, the thread reads both vectors that the run straddles, and shifts. To store it,
// thread b takes the last 3 elements from thread a, and writes the middle vector. What is left at
// the ends of a warp's part of a row is written element by element.
#pragma once

#include "passes/analysis/facts.h"

namespace tilec {

/// The elements of such a run.
inline constexpr int64_t misalignedRun = 8;

/// Whether the access gains from being made in that way, given a layout that allows it.
bool suitsMisalignedVectors(hl::Access access, Facts &facts);

/// How many consecutive lanes hold consecutive runs of a row.
int64_t lanesAlongRow(RankedTensorType tile, const layout::Layout &layout);

/// Whether the access is made in that way if its tile has this layout.
bool movesMisalignedVectors(hl::Access access, const layout::Layout &layout, Facts &facts);

} // namespace tilec
