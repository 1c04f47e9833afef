// Runs a kernel again under other conditions, to see what its results depend on.
#pragma once

#include "reference/interpreter.h"

namespace tilec::reference {

/// Runs `exact`, which has not started, in the manner of Mode::Check.
LogicalResult runWithReruns(hl::KernelOp kernel, Evaluator &exact,
                            std::span<const tilec_argument> arguments, const Sizes &sizes);

} // namespace tilec::reference
