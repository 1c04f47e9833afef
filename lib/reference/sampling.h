// Evaluates as many tiles of a large problem as a moment allows, on every core.
#pragma once

#include "reference/interpreter.h"

namespace tilec::reference {

/// Runs a kernel in the manner of Mode::Sample.
FailureOr<Evaluation> evaluateSample(hl::KernelOp kernel, std::span<const tilec_argument> arguments,
                                     const Sizes &sizes);

} // namespace tilec::reference
