// Making a loop's copies for a later iteration.
#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The ops of one block that make the operands of `accesses` for which `isInside` holds, in program
/// order. Nothing if that takes more than arithmetic on scalars and the allocation of buffers.
std::optional<SmallVector<Operation *>> scalarSlice(ArrayRef<Operation *> accesses,
                                                    function_ref<bool(Value)> isInside);

/// The ops of `loop` that `accesses` need for their addresses, in program order. Nothing if they
/// depend on more than the iteration's number, and so cannot be worked out for a later iteration.
std::optional<SmallVector<Operation *>> addressSlice(scf::ForOp loop,
                                                     ArrayRef<Operation *> accesses);

/// Clones of `copies` for the iteration that comes `iterations` after `from`, enabled if there is
/// one.
SmallVector<Operation *> cloneAhead(ImplicitLocOpBuilder &b, scf::ForOp loop,
                                    ArrayRef<Operation *> copies, Value from, Value iterations);

/// Has `copy` make the copies for the first `iterations` iterations, and gives that number as a
/// value. A loop of its own keeps the code from growing with the stages.
Value openPrologue(ImplicitLocOpBuilder &b, int64_t iterations, function_ref<void(Value)> copy);

} // namespace tilec
