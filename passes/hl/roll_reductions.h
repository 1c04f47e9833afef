#pragma once

#include "config/config.h"
#include "dialects/hl/dialect.h"

namespace tilec {

/// Applies `reduction_loops`, and completes it. It runs before blocks are chosen, so that they suit
/// the rolled tiles.
void rollReductions(hl::KernelOp kernel, Config &config);

} // namespace tilec
