#pragma once

#include "dialects/hl/dialect.h"
#include "model/sketch.h"

namespace tilec {

/// What the cost model needs to know of a traced kernel whose rolling has been planned. It
/// simplifies the kernel, which should therefore be a copy.
model::Sketch sketchOf(hl::KernelOp kernel);

} // namespace tilec
