#pragma once

#include "dialects/hl/dialect.h"

namespace tilec {

/// Checks what the passes assume of a traced kernel, and the verifiers cannot ask for because they
/// also see it half lowered.
LogicalResult checkHandwritten(hl::KernelOp kernel);

} // namespace tilec
