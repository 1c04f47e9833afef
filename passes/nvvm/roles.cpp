// Sends each warp to the code of its role, and synchronises the warps within one.
#include "dialects/hl/search.h"
#include "passes/nvvm/cta.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

Value Cta::leads() {
  if (role.getWarps() == 1)
    return nullptr;
  return e.fold<arith::CmpIOp>(CmpIPredicate::eq, warp, e.i32(role.getFirstWarp()));
}

void Cta::emitBarrier() {
  if (!role.getBarrier())
    NVVM::Barrier0Op::create(e.b);
  else
    LLVM::CallIntrinsicOp::create(e.b,
                                  e.b.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.count"),
                                  ValueRange{e.i32(*role.getBarrier()), e.i32(role.getThreads())});
}

/// A half waits at its own barrier, and arrives at the other's.
template <typename PingPongOp>
static void emitPingPong(Emitter &e, PingPongOp op, bool waits) {
  hlgpu::RoleOp role = e.cta->role;
  SmallVector<uint32_t> steps(llvm::Log2_64(role.getWarps()));
  steps.back() = 1;
  Value half = e.cta->warpTerm(steps);
  Value barrier =
      e.fold<arith::AddIOp>(e.fold<arith::XOrIOp>(half, e.i32(!waits)), e.i32(op.getBarrier()));
  Instruction step(e);
  step.guard(op.getHalf() ? e.fold<arith::CmpIOp>(CmpIPredicate::eq, half, e.i32(*op.getHalf()))
                          : nullptr)
      << (waits ? "bar.sync " : "bar.arrive ") << barrier << ", " << Twine(role.getThreads());
  step.emit();
}

void emitOp(Emitter &e, hlgpu::PingPongWaitOp op) { emitPingPong(e, op, true); }

void emitOp(Emitter &e, hlgpu::PingPongArriveOp op) { emitPingPong(e, op, false); }

LogicalResult Cta::emitRole(hlgpu::RoleOp next) {
  role = next;
  OpBuilder::InsertionGuard guard(e.b);
  if (launch.isPaired() && hl::contains<hlgpu::TensorMmaOp>(role)) {
    Value isFirst = e.fold<arith::CmpIOp>(CmpIPredicate::eq, rank(), e.i32(0));
    e.b.setInsertionPointToStart(scf::IfOp::create(e.b, isFirst, false).thenBlock());
  }
  if (failed(e.emitSizes()))
    return failure();
  for (Operation &op : *role.getBody())
    if (failed(e.emit(&op)))
      return failure();
  for (auto queue : launch.getOps<hlgpu::AllocOp>())
    if (queue.getSharing() && !queue.getTensorMemory() && queue.getProducerRole() == role)
      awaitReleases(e, queue);
  if (launch.getTensorColumns() && role == launch.getMainRole())
    freeTensorMemory();
  return success();
}

// ptxas honours `setmaxnreg` only at the start of one side of a branch that the sides never rejoin
// from. So the roles form a chain of branches, whose last side holds the idle warps too.
LogicalResult Cta::emitRoles(ArrayRef<hlgpu::RoleOp> roles, int64_t registers) {
  if (roles.empty())
    return success();
  hlgpu::RoleOp first = roles.front();
  auto changeRegisters = [&] {
    using Action = NVVM::SetMaxRegisterAction;
    if (int64_t wanted = first.getRegisterBudget(); wanted != registers)
      NVVM::SetMaxRegisterOp::create(e.b, wanted,
                                     wanted > registers ? Action::increase : Action::decrease);
    registers = first.getRegisterBudget();
  };
  if (llvm::all_of(roles, [&](hlgpu::RoleOp other) {
        return other.getRegisterBudget() == first.getRegisterBudget();
      }))
    changeRegisters();
  int64_t end = first.getFirstWarp() + first.getWarps();
  if (end == static_cast<int64_t>(launch.getWarps()))
    return emitRole(first);

  OpBuilder::InsertionGuard guard(e.b);
  auto branch =
      scf::IfOp::create(e.b, e.fold<arith::CmpIOp>(CmpIPredicate::uge, warp, e.i32(end)), true);
  e.b.setInsertionPointToStart(branch.thenBlock());
  if (failed(emitRoles(roles.drop_front(), registers)))
    return failure();
  e.b.setInsertionPointToStart(branch.elseBlock());
  changeRegisters();
  return emitRole(first);
}

} // namespace tilec::nvvm
