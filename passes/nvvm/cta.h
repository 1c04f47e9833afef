// What the warps of a CTA share for asynchronous work: mbarriers, tensor memory and tensor maps.
#pragma once

#include "passes/analysis/tma.h"
#include "passes/nvvm/mbarriers.h"

namespace tilec::nvvm {

/// The place in its queue of a push, pop or release.
Cursor cursorOf(Emitter &e, Operation *op, Value queue);

class Cta {
public:
  enum class Variable { Filled, Popped, Released, Shared, Started, Finished, Unfinished };

  /// `parameters` are the function's, which end with the tensor maps.
  Cta(Emitter &e, hlgpu::LaunchOp launch, ValueRange parameters);

  /// Sets everything up, sends each warp to its role, and frees what must be.
  LogicalResult emitBody();
  void emitBarrier();
  void emitClusterBarrier(bool isRelaxed = false);
  /// A value that is the same in all lanes, in a form that tells ptxas so. It then keeps what
  /// follows from it in the uniform registers that asynchronous instructions take.
  Value uniform(Value value);
  bool isAsynchronous() const { return warp != nullptr; }

  /// The XOR of the steps for the bits that are set in this warp's number.
  Value warpTerm(ArrayRef<uint32_t> steps);
  /// Whether this warp starts what one thread starts for its whole role. Null if it is alone.
  Value leads();

  /// The CTA's number within its cluster, as an i32.
  Value rank();
  /// The `.cta_group` of the launch's `tcgen05` instructions, with its dot.
  StringRef ctaGroup() { return launch.isPaired() ? ".cta_group::2" : ".cta_group::1"; }

  /// An i32 in each thread, which starts as 0.
  Value variable(Operation *owner, Variable which);
  /// One of the mbarriers on which the `tcgen05` MMAs that commit finish, in turn.
  Value mmaBarrier(Value index);
  Value fullBarrier(hlgpu::AllocOp queue, Value slot);
  Value freeBarrier(hlgpu::AllocOp queue, Value slot);
  Value tensorMap(const TensorBox &box) const;
  /// The address of a slot, which may be null for the first: a pointer to shared memory, or an i32
  /// in tensor memory.
  Value slotAddress(hlgpu::AllocOp alloc, Value slot);

  hlgpu::LaunchOp launch;
  /// The role whose code is being emitted.
  hlgpu::RoleOp role;

private:
  void initialize();
  void allocateTensorMemory(Instruction &block);
  void awaitKernelBefore();
  void takeTicket();
  void freeTensorMemory();
  Value sharedWord(int64_t offset, Value index);
  /// The warps that get here have `registers`, and belong to `roles` or else idle.
  LogicalResult emitRoles(ArrayRef<hlgpu::RoleOp> roles, int64_t registers);
  LogicalResult emitRole(hlgpu::RoleOp next);

  Emitter &e;
  SmallVector<TensorBox> boxes;
  Values maps;
  Value warp, tensorBase;
  std::map<std::pair<Operation *, Variable>, Value> variables;
};

// roles.cpp
void emitOp(Emitter &e, hlgpu::PingPongWaitOp op);
void emitOp(Emitter &e, hlgpu::PingPongArriveOp op);

// queues.cpp
void emitOp(Emitter &e, hlgpu::ReserveOp op);
void emitOp(Emitter &e, hlgpu::PublishOp op);
void emitOp(Emitter &e, hlgpu::PopOp op);
void emitOp(Emitter &e, hlgpu::ReleaseOp op);
/// Has the producer of a shared queue wait until every CTA has released all its slots. Until then
/// the others may still reach into this CTA's shared memory, so it must not exit.
void awaitReleases(Emitter &e, hlgpu::AllocOp queue);
/// Appends the wait for the free slot at a cursor.
void appendWaitUntilFree(Emitter &e, Instruction &block, hlgpu::AllocOp queue, const Cursor &back);

// tma.cpp
void emitOp(Emitter &e, hlgpu::PushOp op);
void emitOp(Emitter &e, hlgpu::StoreAsyncOp op);
void emitOp(Emitter &e, hlgpu::DrainOp op);

// wgmma.cpp
void emitWgmma(Emitter &e, hlgpu::MmaOp op);
void emitOp(Emitter &e, hlgpu::MmaWaitOp op);

// tcgen05.cpp
void emitOp(Emitter &e, hlgpu::TensorMmaOp op);
void waitForTensorMmas(Emitter &e, int64_t pending);
void readTensorMemory(Emitter &e, hlgpu::ReadOp op);
void writeTensorMemory(Emitter &e, hlgpu::WriteOp op);

} // namespace tilec::nvvm
