// What a launch has of registers, shared memory and tensor memory, and what it would use. Every
// pass that spends one of them asks here.
#pragma once

#include "config/target.h"
#include "dialects/hlgpu/dialect.h"

#include <llvm/ADT/MapVector.h>

namespace tilec {

/// What a role may spend.
struct Budget {
  explicit Budget(hlgpu::RoleOp role);

  /// The registers for tiles. The rest hold addresses, counters and predicates.
  int64_t tileRegisters() const { return registers - 40; }
  /// The registers that may be filled ahead of their use, from global and from shared memory.
  int64_t loadRegisters() const { return std::min<int64_t>(registers * 3 / 4, 160); }
  int64_t readRegisters() const { return loadRegisters() / 2; }
  /// The shared memory that one purpose may fill with buffers before the others' needs are known.
  static int64_t forOnePurpose(int64_t bytes) { return bytes * 3 / 4; }

  /// For each thread.
  int64_t registers;
  /// The CTA's share of a multiprocessor, at the launch's occupancy.
  int64_t sharedBytes, tensorBytes;
  /// The shared memory with which a multiprocessor still holds 16 warps, enough to hide global
  /// loads.
  int64_t modestSharedBytes;
};

/// The registers that each thread of a role keeps if it only issues copies or MMAs. These are
/// FlashAttention-3's figures, with more for a role that computes addresses for `cp.async`.
inline constexpr int64_t issuingRegisters = 40, copyingRegisters = 56;

/// The most registers that the tiles which `block` uses take at once. They must have layouts.
int64_t peakRegisters(Block &block);

/// Where a launch's buffers would go, if `alsoQueues` were queues too.
struct BufferPlan {
  /// It tries to stay within the budget, but may not manage to.
  static BufferPlan shared(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues = {});
  /// Its size is one that can be allocated.
  static BufferPlan tensorMemory(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues = {});

  /// Largest first.
  llvm::MapVector<Operation *, int64_t> offsets;
  /// In shared memory, after the buffers: each queue's mbarriers, and `tensor_control`.
  llvm::MapVector<Operation *, int64_t> mbarriers;
  std::optional<int64_t> tensorControl;
  int64_t bytes = 0;
};

enum class Shortage { None, SharedMemory, TensorMemory, Registers };

/// The memory of which the target has too little for even one CTA of the launch.
Shortage shortageOf(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues = {});

} // namespace tilec
