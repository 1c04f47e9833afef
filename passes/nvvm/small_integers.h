#pragma once

#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

/// Emits `op` if it converts a tile of integers that have few bits to f16 or bf16, and says whether
/// it has.
bool emitSmallIntegerCast(Emitter &e, Operation *op);

} // namespace tilec::nvvm
