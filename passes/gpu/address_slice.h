#pragma once

#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

/// The ops of `loop` that `accesses` need for their addresses, in program order. Nothing if they
/// depend on more than the trip's number, and so cannot be worked out for a later trip.
inline std::optional<SmallVector<Operation *>> addressSlice(scf::ForOp loop,
                                                            ArrayRef<Operation *> accesses) {
  llvm::SetVector<Operation *> slice(accesses.begin(), accesses.end());
  for (size_t next = 0; next < slice.size(); ++next) {
    for (Value operand : slice[next]->getOperands()) {
      if (operand == loop.getInductionVar() || loop.isDefinedOutsideOfLoop(operand))
        continue;
      Operation *source = operand.getDefiningOp();
      if (!source || !isMemoryEffectFree(source) || source->getNumRegions() || hl::isTile(operand))
        return std::nullopt;
      slice.insert(source);
    }
  }
  SmallVector<Operation *> ops(slice.getArrayRef().drop_front(accesses.size()));
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

} // namespace tilec
