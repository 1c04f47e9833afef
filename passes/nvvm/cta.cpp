#include "passes/nvvm/cta.h"

#include "passes/gpu/roles.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

Value Cta::uniform(Value value) {
  return NVVM::ShflOp::create(e.b, value.getType(), e.i32(-1), value, e.i32(0), e.i32(31),
                              NVVM::ShflKind::idx, nullptr);
}

Cursor::Cursor(Emitter &e, Value variable, int64_t slots, bool moves)
    : e(e), variable(variable), count(LLVM::LoadOp::create(e.b, e.b.getI32Type(), variable)),
      slots(slots), moves(moves) {
  Value isOdd = e.fold<arith::CmpIOp>(CmpIPredicate::uge, count, e.i32(slots));
  slot = slots == 1
             ? e.i32(0)
             : e.fold<arith::SelectOp>(isOdd, e.fold<arith::SubIOp>(count, e.i32(slots)), count);
  parity = e.fold<arith::ExtUIOp>(e.b.getI32Type(), isOdd);
}

void Cursor::advance(Value enabled) {
  if (!moves)
    return;
  Value next = e.fold<arith::AddIOp>(count, e.i32(1));
  next = e.fold<arith::SelectOp>(e.fold<arith::CmpIOp>(CmpIPredicate::eq, next, e.i32(2 * slots)),
                                 e.i32(0), next);
  LLVM::StoreOp::create(e.b, enabled ? e.fold<arith::SelectOp>(enabled, next, count) : next,
                        variable);
}

ElectedBlock::ElectedBlock(Emitter &e, Value condition) : Instruction(e) {
  *this << "{\n\t.reg .pred elected;\n\t";
  if (condition)
    *this << "@!" << condition << " bra.uni skipped;\n\t";
  *this << "elect.sync _|elected, 0xffffffff;\n\t";
}

void ElectedBlock::close() { (*this << "skipped:\n\t}").emit(); }

void appendWait(Instruction &block, Value barrier, Value parity) {
  block << "{\n\t.reg .pred complete;\n\twaiting:\n\t"
        << "mbarrier.try_wait.parity.shared::cta.b64 complete, [" << barrier << "], " << parity
        << ";\n\t@!complete bra waiting;\n\t}\n\t";
}

void appendCommit(Instruction &block, Value barrier) {
  block << "@elected tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 ["
        << barrier << "];\n\t";
}

Cta::Cta(Emitter &e, hlgpu::LaunchOp launch, ValueRange parameters)
    : launch(launch), control(launch), e(e), boxes(tensorBoxesOf(launch)),
      maps(parameters.take_back(boxes.size())) {}

Value Cta::warpTerm(ArrayRef<uint32_t> steps) { return e.linear(warp, steps); }

Value Cta::leads(Operation *op) {
  return isInRole(op) ? nullptr : e.fold<arith::CmpIOp>(CmpIPredicate::eq, warp, e.i32(0));
}

Value Cta::variable(Operation *owner, Variable which) {
  Value &variable = variables[{owner, which}];
  if (!variable) {
    OpBuilder::InsertionGuard guard(e.b);
    e.b.setInsertionPointAfterValue(warp);
    variable = LLVM::AllocaOp::create(e.b, LLVM::LLVMPointerType::get(e.b.getContext()),
                                      e.b.getI32Type(), e.i32(1));
    LLVM::StoreOp::create(e.b, e.i32(0), variable);
  }
  return variable;
}

Value Cta::controlWord(int64_t offset, Value index) {
  Value word = e.advance(e.sharedBase(), e.i32(*launch.getSharedBytes() - control.bytes + offset));
  return index ? e.advance(word, e.fold<arith::MulIOp>(index, e.i32(ControlBlock::wordBytes)))
               : word;
}

Value Cta::fullBarrier(hlgpu::AllocOp queue, Value slot) {
  return controlWord(control.queues.lookup(queue), slot);
}

Value Cta::freeBarrier(hlgpu::AllocOp queue, Value slot) {
  return controlWord(control.queues.lookup(queue) + queue.getSlots() * ControlBlock::wordBytes,
                     slot);
}

Value Cta::tensorMap(const TensorBox &box) const {
  return maps[llvm::find(boxes, box) - boxes.begin()];
}

Value Cta::slotAddress(hlgpu::AllocOp alloc, Value slot) {
  int64_t unit = alloc.getTensorMemory() ? hlgpu::tensorColumnBytes : 1;
  Value offset = e.i32(*alloc.getOffset() / unit);
  if (slot)
    offset = e.fold<arith::AddIOp>(offset,
                                   e.fold<arith::MulIOp>(slot, e.i32(alloc.getSlotBytes() / unit)));
  return alloc.getTensorMemory() ? e.fold<arith::AddIOp>(tensorBase, offset)
                                 : e.advance(e.sharedBase(), offset);
}

void Cta::emitBarrier() {
  if (!launch.getRoleWarps())
    NVVM::Barrier0Op::create(e.b);
  else
    LLVM::CallIntrinsicOp::create(e.b,
                                  e.b.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.count"),
                                  ValueRange{e.i32(1), e.i32(launch.getThreads())});
}

void Cta::initialize() {
  ElectedBlock block(e, leads(launch));
  for (Value map : maps)
    block << "@elected prefetch.tensormap [" << map << "];\n\t";
  auto initialize = [&](Value barrier, int64_t arrivals) {
    block << "@elected mbarrier.init.shared::cta.b64 [" << barrier << "], " << Twine(arrivals)
          << ";\n\t";
  };
  for (auto queue : llvm::map_range(control.queues.keys(), llvm::CastTo<hlgpu::AllocOp>)) {
    auto isPopInRole = [](Operation *user) { return isa<hlgpu::PopOp>(user) && isInRole(user); };
    int64_t takers = llvm::any_of(queue->getUsers(), isPopInRole) ? 1 : launch.getWarps();
    for (int64_t slot : llvm::seq<int64_t>(queue.getSlots())) {
      initialize(fullBarrier(queue, e.i32(slot)), 1);
      initialize(freeBarrier(queue, e.i32(slot)), takers);
    }
  }
  if (int64_t columns = launch.getTensorColumns()) {
    for (int64_t slot : llvm::seq(ControlBlock::maxProducts))
      initialize(controlWord(control.products, e.i32(slot)), launch.getWarps());
    block << "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 ["
          << controlWord(control.tensorAddress) << "], " << Twine(columns) << ";\n\t"
          << "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;\n\t"
          << "tcgen05.fence::before_thread_sync;\n\t";
  }
  block << "fence.mbarrier_init.release.cluster;\n\t";
  block.close();
  NVVM::Barrier0Op::create(e.b);
  if (launch.getTensorColumns())
    tensorBase =
        uniform(LLVM::LoadOp::create(e.b, e.b.getI32Type(), controlWord(control.tensorAddress), 4));
}

// LLVM is free to move loads of inputs, so the tensors' addresses are made results of the wait.
void Cta::awaitKernelBefore() {
  auto tensors = llvm::to_vector_of<Value>(launch->getBlock()->getOps<hl::TensorOp>());
  Values bases = llvm::map_to_vector(tensors, [&](Value tensor) { return e.scalar(tensor); });
  Instruction wait(e, ValueRange(bases).getTypes());
  wait.tie(bases) << "griddepcontrol.wait";
  for (auto [tensor, base] : llvm::zip(tensors, wait.emit()))
    e.define(tensor, {base});
}

LogicalResult Cta::emitRoles() {
  for (int64_t next = launch.getWarps(); auto role : launch.getOps<hlgpu::RoleOp>()) {
    OpBuilder::InsertionGuard guard(e.b);
    auto branch =
        scf::IfOp::create(e.b, e.fold<arith::CmpIOp>(CmpIPredicate::eq, warp, e.i32(next++)));
    e.b.setInsertionPointToStart(branch.thenBlock());
    if (failed(e.emitSizes()))
      return failure();
    for (Operation &op : *role.getBody())
      if (failed(e.emit(&op)))
        return failure();
  }
  return success();
}

LogicalResult Cta::emitRest() {
  if (failed(e.emitSizes()))
    return failure();
  for (Operation &op : *launch.getBody())
    if (!isa<hlgpu::RoleOp>(op) && failed(e.emit(&op)))
      return failure();
  if (int64_t columns = launch.getTensorColumns()) {
    emitBarrier();
    ElectedBlock block(e, leads(launch));
    block << "tcgen05.fence::after_thread_sync;\n\t"
          << "tcgen05.dealloc.cta_group::1.sync.aligned.b32 " << tensorBase << ", "
          << Twine(columns) << ";\n\t";
    block.close();
  }
  return success();
}

LogicalResult Cta::emitBody() {
  auto findAsynchronous = [](hlgpu::AllocOp alloc) {
    return alloc.getSwizzleWidth() || alloc.getTensorMemory() ? WalkResult::interrupt()
                                                              : WalkResult::advance();
  };
  if (launch.walk(findAsynchronous).wasInterrupted())
    warp = uniform(e.threadTerm({0, 0, 0, 0, 0, 1, 2, 4, 8, 16}));
  // The set-up waits too, or it could take tensor memory that the kernel before has yet to ask for.
  if (launch.getOverlaps())
    awaitKernelBefore();
  if (control.bytes)
    initialize();
  if (!launch.getRoleWarps())
    return emitRest();

  OpBuilder::InsertionGuard guard(e.b);
  hlgpu::RegisterBudget budget = launch.getRegisterBudget();
  auto branch = scf::IfOp::create(
      e.b, e.fold<arith::CmpIOp>(CmpIPredicate::uge, warp, e.i32(launch.getWarps())), true);
  auto enter = [&](Block *block, int64_t registers) {
    e.b.setInsertionPointToStart(block);
    using Action = NVVM::SetMaxRegisterAction;
    if (registers != budget.entry)
      NVVM::SetMaxRegisterOp::create(
          e.b, registers, registers > budget.entry ? Action::increase : Action::decrease);
  };
  enter(branch.thenBlock(), budget.roles);
  if (failed(emitRoles()))
    return failure();
  enter(branch.elseBlock(), budget.rest);
  return emitRest();
}

} // namespace tilec::nvvm
