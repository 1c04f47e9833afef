#pragma once

#include "dialects/hl/dialect.h"
#include "runtime/manifest.h"

namespace tilec {

struct CompiledVariant {
  Variant variant;
  std::string ptx, cubin;
};

/// What the runtime must know of a kernel that has been lowered to `hlgpu`, but for its signature,
/// its names and what ptxas reports.
Variant describeVariant(hl::KernelOp kernel);

} // namespace tilec
