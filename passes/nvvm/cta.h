// What the warps of a CTA share when work is asynchronous: mbarriers, tensor memory and tensor
// maps.
#pragma once

#include "passes/analysis/buffer_plan.h"
#include "passes/analysis/tma.h"
#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

/// A warp's place in a ring of mbarriers. It counts to twice their number, to know the phase too.
class Cursor {
public:
  /// `variable` holds the count.
  /// One that does not `move` leaves that to another on the same variable.
  Cursor(Emitter &e, Value variable, int64_t slots, bool moves = true);
  /// Moves the variable on, if `enabled` is true or null. The cursor stays.
  void advance(Value enabled = nullptr);

  Value slot;
  /// Of the phase that this round of the ring completes.
  Value parity;

private:
  Emitter &e;
  Value variable, count;
  int64_t slots;
  bool moves;
};

/// The place in its queue of a push, pop or release.
Cursor cursorOf(Emitter &e, Operation *op, Value queue);

class Cta {
public:
  enum class Variable { Filled, Popped, Released, Shared, Started, Finished, Unfinished };

  /// `parameters` are the function's, which end with the tensor maps.
  Cta(Emitter &e, hlgpu::LaunchOp launch, ValueRange parameters);

  /// Sets everything up, sends each warp to its part of the launch, and frees what must be.
  LogicalResult emitBody();
  void emitBarrier();
  /// A value that is the same in all lanes, in a form that tells ptxas so. It then keeps what
  /// follows from it in the uniform registers that asynchronous instructions take.
  Value uniform(Value value);
  bool isAsynchronous() const { return warp != nullptr; }

  /// The XOR of the steps for the bits that are set in this warp's number.
  Value warpTerm(ArrayRef<uint32_t> steps);
  /// Whether this warp starts what one thread starts for all. Null in a role, whose warp is alone.
  Value leads(Operation *op);

  /// An i32 in each thread, which starts as 0.
  Value variable(Operation *owner, Variable which);
  Value controlWord(int64_t offset, Value index = nullptr);
  Value fullBarrier(hlgpu::AllocOp queue, Value slot);
  Value freeBarrier(hlgpu::AllocOp queue, Value slot);
  Value tensorMap(const TensorBox &box) const;
  /// The address of a slot, which may be null for the first: a pointer to shared memory, or an i32
  /// in tensor memory.
  Value slotAddress(hlgpu::AllocOp alloc, Value slot);

  hlgpu::LaunchOp launch;
  const ControlBlock control;

private:
  void initialize();
  void awaitKernelBefore();
  LogicalResult emitRoles();
  LogicalResult emitRest();

  Emitter &e;
  SmallVector<TensorBox> boxes;
  Values maps;
  Value warp, tensorBase;
  std::map<std::pair<Operation *, Variable>, Value> variables;
};

/// A block of PTX that a warp runs if `condition`, which is the same in all its lanes, is true or
/// null. In it the predicate `elected` is true in one lane.
///
/// The branch is not LLVM's, which could then duplicate instructions that warps must run together.
class ElectedBlock : public Instruction {
public:
  ElectedBlock(Emitter &e, Value condition);
  void close();
};

/// Appends a wait for the phase of an mbarrier that has `parity`.
void appendWait(Instruction &block, Value barrier, Value parity);
/// Appends an arrival that comes once the elected thread's `tcgen05.mma`s are done.
void appendCommit(Instruction &block, Value barrier);

// queues.cpp
void emitOp(Emitter &e, hlgpu::ReserveOp op);
void emitOp(Emitter &e, hlgpu::PublishOp op);
void emitOp(Emitter &e, hlgpu::PopOp op);
void emitOp(Emitter &e, hlgpu::ReleaseOp op);
/// Appends the wait for the free slot at a cursor.
void appendWaitUntilFree(Emitter &e, Instruction &block, hlgpu::AllocOp queue, const Cursor &back);

// tma.cpp
void emitOp(Emitter &e, hlgpu::PushOp op);
void emitOp(Emitter &e, hlgpu::StoreAsyncOp op);
void emitOp(Emitter &e, hlgpu::DrainOp op);

// wgmma.cpp
void emitWgmma(Emitter &e, hlgpu::MmaOp op);
void emitOp(Emitter &e, hlgpu::MmaWaitOp op);
void emitOp(Emitter &e, hlgpu::TakeTurnOp op);
void emitOp(Emitter &e, hlgpu::PassTurnOp op);

// tcgen05.cpp
void emitOp(Emitter &e, hlgpu::TensorMmaOp op);
void waitForTensorMmas(Emitter &e, int64_t pending);
void readTensorMemory(Emitter &e, hlgpu::ReadOp op);
void writeTensorMemory(Emitter &e, hlgpu::WriteOp op);

} // namespace tilec::nvvm
