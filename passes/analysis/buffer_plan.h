#pragma once

#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/MapVector.h>

namespace tilec {

/// Where a launch's buffers would go.
struct BufferPlan {
  /// Tries to stay within `limit` bytes, but may not manage to. The last of the bytes are those of
  /// the launch's `ControlBlock`.
  static BufferPlan shared(hlgpu::LaunchOp launch, int64_t limit);
  /// Its size is one that can be allocated.
  static BufferPlan tensorMemory(hlgpu::LaunchOp launch);

  llvm::MapVector<Operation *, int64_t> offsets;
  int64_t bytes = 0;
};

/// The words of shared memory with which warps signal one another, as offsets in bytes.
struct ControlBlock {
  static constexpr int64_t wordBytes = 8;
  /// The most products that may be unfinished at once.
  static constexpr int64_t maxProducts = 4;

  explicit ControlBlock(hlgpu::LaunchOp launch);

  /// For each queue, an mbarrier for each slot that says that it is full, and then one for each
  /// that says that it is free.
  llvm::MapVector<Operation *, int64_t> queues;
  /// With tensor memory: its address, and a ring of mbarriers on which products finish.
  int64_t tensorAddress = 0, products = 0;
  int64_t bytes = 0;
};

} // namespace tilec
