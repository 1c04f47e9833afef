#pragma once

#include "dialects/hl/dialect.h"

namespace tilec {

/// How the iterations of a grid's inner loops change from one tile to the next along an axis, as
/// far as arithmetic on the tile's number shows. Only its sign is to be trusted.
double growthOfWork(hl::LoopOp grid, int64_t axis);

} // namespace tilec
