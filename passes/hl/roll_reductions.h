#pragma once

#include "config/config.h"
#include "dialects/hl/dialect.h"

namespace tilec {

/// Completes `reduction_loops`, and leaves on each launch what it asks of that one.
void planRolling(hl::KernelOp kernel, Config &config);

/// A copy of a planned kernel with its axes rolled, so that blocks can be chosen to suit the
/// pieces.
OwningOpRef<hl::KernelOp> rolledCopy(hl::KernelOp kernel);

/// The type `bound` of a tile that was `tuned` before its blocks had sizes. If a block happens to
/// be as long as a rolled axis, the type says which axes are blocks, until they have been rolled.
RankedTensorType markBlocks(hl::KernelOp kernel, RankedTensorType tuned, RankedTensorType bound);

} // namespace tilec
