// Index arithmetic in 32 bits. A GPU takes two instructions or more for each operation on an i64.
#pragma once

#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

/// Emits a comparison of i64 tiles whose difference moves by constants from register to register,
/// as one i32 comparison of each constant with a value of the thread's. Says whether it could.
bool emitRebasedComparison(Emitter &e, arith::CmpIOp comparison);

/// Whether a pointwise op on i64 tiles is cheaper, and the same, on their low 32 bits.
bool worksIn32Bits(Operation *op, Facts &facts);

} // namespace tilec::nvvm
