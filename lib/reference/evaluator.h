// Says what a kernel means, by running its `hl` form on the CPU.
//
// A tile here holds its valid elements and no others, so nothing is padded or masked, and no
// mistake in the compiler's padding or masking can be repeated. Each op is computed in double
// precision and rounded once to its type.
#pragma once

#include "base/expression.h"
#include "dialects/hl/dialect.h"
#include "reference/results.h"

#include <span>

namespace tilec::reference {

/// `kernel` has had its config bound, and `arguments`, in host memory, have been checked against
/// its signature. A race or a division by zero is an error at the op's location.
FailureOr<Evaluation> evaluate(hl::KernelOp kernel, std::span<const tilec_argument> arguments,
                               const Sizes &sizes, Mode mode, const Progress &progress = {});

/// By argument name.
FailureOr<std::map<std::string, Sample>> samplesOf(hl::KernelOp kernel, const Sizes &sizes);

} // namespace tilec::reference
