#include "passes/nvvm/cta.h"

#include "dialects/hl/search.h"

namespace tilec::nvvm {

Value Cta::uniform(Value value) {
  return NVVM::ShflOp::create(e.b, value.getType(), e.i32(-1), value, e.i32(0), e.i32(31),
                              NVVM::ShflKind::idx, nullptr);
}

Cta::Cta(Emitter &e, hlgpu::LaunchOp launch, ValueRange parameters)
    : launch(launch), e(e), boxes(tensorBoxesOf(launch)), maps(parameters.take_back(boxes.size())) {
}

static Value warpNumber(Emitter &e) { return e.threadTerm({0, 0, 0, 0, 0, 1, 2, 4, 8, 16}); }

Value Cta::warpTerm(ArrayRef<uint32_t> steps) {
  return e.linear(warp ? warp : warpNumber(e), steps);
}

Value Cta::rank() {
  Value id = NVVM::BlockIdXOp::create(e.b, e.b.getI32Type());
  return e.fold<arith::AndIOp>(id, e.i32(launch.getCluster() - 1));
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

Value Cta::sharedWord(int64_t offset, Value index) {
  return e.advance(e.advance(e.sharedBase(), e.i32(offset)),
                   e.fold<arith::MulIOp>(index, e.i32(hlgpu::mbarrierBytes)));
}

Value Cta::fullBarrier(hlgpu::AllocOp queue, Value slot) {
  return sharedWord(*queue.getMbarriers(), slot);
}

Value Cta::freeBarrier(hlgpu::AllocOp queue, Value slot) {
  return sharedWord(*queue.getMbarriers() + queue.getSlots() * hlgpu::mbarrierBytes, slot);
}

Value Cta::mmaBarrier(Value index) {
  return sharedWord(*launch.getTensorControl() + hlgpu::mbarrierBytes, index);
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

void Cta::allocateTensorMemory(Instruction &block) {
  block << "tcgen05.alloc" << ctaGroup() << ".sync.aligned.shared::cta.b32 ["
        << sharedWord(*launch.getTensorControl(), e.i32(0)) << "], "
        << Twine(launch.getTensorColumns()) << ";\n\t"
        << "tcgen05.relinquish_alloc_permit" << ctaGroup() << ".sync.aligned;\n\t"
        << "tcgen05.fence::before_thread_sync;\n\t";
}

void Cta::emitClusterBarrier(bool isRelaxed) {
  Instruction barrier(e);
  barrier << "barrier.cluster.arrive" << (isRelaxed ? ".relaxed" : "")
          << ".aligned;\n\tbarrier.cluster.wait.aligned";
  barrier.emit();
}

void Cta::initialize() {
  Value isFirstWarp = e.fold<arith::CmpIOp>(arith::CmpIPredicate::eq, warp, e.i32(0));
  ElectedBlock first(e, isFirstWarp);
  for (Value map : maps)
    first << "@elected prefetch.tensormap [" << map << "];\n\t";
  if (launch.getTensorColumns() && !launch.isPaired())
    allocateTensorMemory(first);
  first.close();

  // The first load waits for all this, so the warps divide the slots among them.
  auto initialize = [&](int64_t slots, ArrayRef<std::pair<Value, int64_t>> rings) {
    for (int64_t done = 0; done < slots; done += launch.getWarps()) {
      ElectedBlock block(
          e, e.fold<arith::CmpIOp>(arith::CmpIPredicate::ult, warp, e.i32(slots - done)));
      for (auto [barrier, arrivals] : rings)
        block << "@elected mbarrier.init.shared::cta.b64 [" << barrier << "+"
              << Twine(done * hlgpu::mbarrierBytes) << "], " << Twine(arrivals) << ";\n\t";
      block.close();
    }
  };
  for (auto queue : launch.getOps<hlgpu::AllocOp>())
    initialize(queue.getSlots(), {{fullBarrier(queue, warp), queue.getFullArrivals()},
                                  {freeBarrier(queue, warp), queue.getFreeArrivals()}});
  if (launch.getTensorColumns())
    initialize(hlgpu::maxMmasInFlight, {{mmaBarrier(warp), launch.getMainRole().getWarps()}});
  (Instruction(e) << "fence.mbarrier_init.release.cluster").emit();
  bool sharesQueues = llvm::any_of(launch.getOps<hlgpu::AllocOp>(),
                                   [](hlgpu::AllocOp queue) { return queue.getCtas() > 1; });
  if (sharesQueues)
    emitClusterBarrier();
  // A pair can take tensor memory only once both of its CTAs are running.
  if (launch.isPaired()) {
    ElectedBlock allocation(e, isFirstWarp);
    allocateTensorMemory(allocation);
    allocation.close();
  }
  if (!sharesQueues || launch.isPaired())
    NVVM::Barrier0Op::create(e.b);
  if (launch.getTensorColumns())
    tensorBase = uniform(LLVM::LoadOp::create(e.b, e.b.getI32Type(),
                                              sharedWord(*launch.getTensorControl(), e.i32(0)), 4));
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

// The hardware does not promise to start CTAs in the order of their numbers.
void Cta::takeTicket() {
  Value word = sharedWord(*launch.getSharedBytes() - hlgpu::mbarrierBytes, e.i32(0));
  Value thread = NVVM::ThreadIdXOp::create(e.b, e.b.getI32Type());
  Value isFirst = e.fold<arith::CmpIOp>(arith::CmpIPredicate::eq, thread, e.i32(0));
  Instruction take(e);
  take << "{\n\t.reg .b32 ticket;\n\t";
  take.guard(isFirst) << "atom.global.add.u32 ticket, [" << e.scalar(launch.getTicketCounter())
                      << "], 1;\n\t";
  take.guard(isFirst) << "st.shared.b32 [" << word << "], ticket;\n\t}";
  take.emit();
  NVVM::Barrier0Op::create(e.b);
  Value ticket = uniform(LLVM::LoadOp::create(e.b, e.b.getI32Type(), word, 4));
  e.define(launch.getBody()->getArgument(0), {e.fold<arith::ExtUIOp>(e.b.getI64Type(), ticket)});
}

// The main role has popped every accumulator of the others by now, so they are done with it too. A
// cluster's barrier waits for no warp that has exited.
void Cta::freeTensorMemory() {
  launch.isPaired() ? emitClusterBarrier() : emitBarrier();
  ElectedBlock block(e, leads());
  block << "tcgen05.fence::after_thread_sync;\n\t"
        << "tcgen05.dealloc" << ctaGroup() << ".sync.aligned.b32 " << tensorBase << ", "
        << Twine(launch.getTensorColumns()) << ";\n\t";
  block.close();
}

LogicalResult Cta::emitBody() {
  auto isAsynchronous = [](hlgpu::AllocOp alloc) {
    return alloc.getSwizzleWidth() || alloc.getTensorMemory() || alloc.isQueue();
  };
  if (launch.getMainRole().getBarrier() || hl::contains<hlgpu::AllocOp>(launch, isAsynchronous))
    warp = uniform(warpNumber(e));
  // The set-up waits too, or it could take tensor memory that the kernel before has yet to ask for.
  if (launch.getOverlaps())
    awaitKernelBefore();
  if (launch.getTickets())
    takeTicket();
  if (!launch.getOps<hlgpu::AllocOp>().empty() || launch.getTensorColumns())
    initialize();
  return emitRoles(llvm::to_vector(launch.getOps<hlgpu::RoleOp>()), launch.getEntryRegisters());
}

} // namespace tilec::nvvm
