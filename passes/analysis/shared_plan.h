#pragma once

#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/MapVector.h>

namespace tilec {

/// Where a launch's buffers would go in shared memory.
struct SharedPlan {
  /// Tries to stay within `limit` bytes, but may not manage to.
  static SharedPlan of(hlgpu::LaunchOp launch, int64_t limit);

  llvm::MapVector<Operation *, int64_t> offsets;
  int64_t bytes = 0;
};

} // namespace tilec
