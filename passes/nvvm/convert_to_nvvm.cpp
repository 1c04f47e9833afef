// The function's frame and control flow, and the dispatch to each op's lowering.
#include "passes/nvvm/cta.h"
#include "passes/nvvm/unrolling.h"
#include "passes/passes.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec {

#define GEN_PASS_DEF_CONVERTTONVVM
#include "passes/passes.h.inc"

namespace nvvm {

/// The parameters are the kernel's arguments, its scratch, its dynamic sizes and its strides, and
/// then the launch's tensor maps.
LLVM::LLVMFuncOp Emitter::declareFunction() {
  Values parameters;
  for (Operation &op : *launch->getBlock())
    if (isa<hl::TensorOp, hl::ScalarOp>(op))
      parameters.push_back(op.getResult(0));
  std::ranges::stable_partition(parameters, [](Value value) {
    auto tensor = value.getDefiningOp<hl::TensorOp>();
    return !tensor || tensor.getRole() != hl::Role::Scratch;
  });
  for (auto size : launch->getBlock()->getOps<hl::SizeOp>())
    if (!size.getValue())
      parameters.push_back(size);
  for (auto tensor : launch->getBlock()->getOps<hl::TensorOp>())
    if (tensor.isStrided())
      llvm::append_range(parameters, tensor.getStrides());
  auto types = llvm::map_to_vector(parameters, [&](Value value) -> Type {
    if (isa<hl::TensorType>(value.getType()))
      return LLVM::LLVMPointerType::get(b.getContext(), globalSpace);
    return b.getIntegerType(8 * hl::elementBytes(value.getType()));
  });

  types.append(tensorBoxesOf(launch).size(), LLVM::LLVMPointerType::get(b.getContext()));

  b.setInsertionPointToEnd(module.getBody());
  auto function = LLVM::LLVMFuncOp::create(
      b, launch.getEntry(),
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()), types));
  using NVVM::NVVMDialect;
  function->setAttr(NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
  function->setAttr(NVVMDialect::getReqntidAttrName(), b.getDenseI32ArrayAttr(launch.getThreads()));
  if (launch.getMaxRegisters() || launch.getOccupancy() > 1 || launch.getMainRole().getBarrier())
    function->setAttr(NVVMDialect::getMaxnregAttrName(),
                      b.getI32IntegerAttr(launch.getEntryRegisters()));
  if (int32_t ctas = launch.getCluster(); ctas > 1)
    function->setAttr(NVVMDialect::getClusterDimAttrName(), b.getDenseI32ArrayAttr({ctas, 1, 1}));
  for (size_t map = parameters.size(); map < types.size(); ++map) {
    function.setArgAttr(map, LLVM::LLVMDialect::getByValAttrName(),
                        TypeAttr::get(LLVM::LLVMArrayType::get(b.getI8Type(), 128)));
    function.setArgAttr(map, LLVM::LLVMDialect::getAlignAttrName(), b.getI32IntegerAttr(64));
    function.setArgAttr(map, NVVMDialect::getGridConstantAttrName(), b.getUnitAttr());
  }
  // Otherwise ptxas rations registers, for an occupancy that shared memory may rule out anyway.
  function->setAttr(NVVMDialect::getMinctasmAttrName(), b.getI32IntegerAttr(1));

  b.setInsertionPointToStart(function.addEntryBlock(b));
  for (auto [parameter, argument] : llvm::zip(parameters, function.getArguments())) {
    Type type = parameter.getType();
    if (type.isInteger(1))
      define(parameter, {fold<arith::CmpIOp>(arith::CmpIPredicate::ne, argument,
                                             constant(argument.getType(), 0))});
    else
      define(parameter, {isa<FloatType>(type) ? fold<LLVM::BitcastOp>(registerType(type), argument)
                                              : argument});
  }
  return function;
}

LogicalResult Emitter::emitSizes() {
  // The launch repeats the arithmetic on sizes that precedes it, less what only the host knows.
  auto isKnown = [&](Value value) { return lowered.contains(value); };
  for (Operation &op : llvm::make_range(launch->getBlock()->begin(), launch->getIterator()))
    if (!isa<hlgpu::LaunchOp, hlgpu::SmCountOp, hl::SizeOp, hl::StrideOp, hl::TensorOp,
             hl::ScalarOp>(op) &&
        llvm::all_of(op.getOperands(), isKnown) && failed(emit(&op)))
      return failure();
  return success();
}

LogicalResult Emitter::emitFunction() {
  for (auto queue : launch.getOps<hlgpu::AllocOp>())
    if (failed(emit(queue)))
      return failure();
  Cta shared(*this, launch, declareFunction().getArguments());
  cta = &shared;
  auto below = [&](int64_t end) {
    return LLVM::ConstantRangeAttr::get(b.getContext(), 32, 0, end);
  };
  thread = NVVM::ThreadIdXOp::create(b, b.getI32Type(), below(launch.getThreads()));
  auto defineCoordinate = [&]<typename Op>(int axis) {
    Value coordinate = launch.getBody()->getArgument(axis);
    Value id = Op::create(b, b.getI32Type(), below(facts.max(coordinate) + 1));
    define(coordinate, {fold<arith::ExtUIOp>(b.getI64Type(), id)});
  };
  defineCoordinate.operator()<NVVM::BlockIdXOp>(0);
  defineCoordinate.operator()<NVVM::BlockIdYOp>(1);
  defineCoordinate.operator()<NVVM::BlockIdZOp>(2);

  if (failed(cta->emitBody()))
    return failure();
  LLVM::ReturnOp::create(b, ValueRange());
  return success();
}

Values Emitter::flatten(ValueRange values) const {
  Values flat;
  for (Value value : values)
    llvm::append_range(flat, registers(value));
  return flat;
}

void Emitter::defineAll(ValueRange values, ValueRange like, ValueRange flat) {
  for (auto [value, model] : llvm::zip(values, like)) {
    size_t count = registers(model).size();
    define(value, flat.take_front(count));
    flat = flat.drop_front(count);
  }
}

LogicalResult Emitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    if (!isa<hl::ContinueIfOp>(op) && failed(emit(&op)))
      return failure();
  return success();
}

LogicalResult Emitter::emitIf(scf::IfOp branch) {
  SmallVector<Type> types;
  for (Value result : branch.getResults())
    types.append(hl::isTile(result) ? hlgpu::layoutOf(result).registerCount() : 1,
                 registerType(getElementTypeOrSelf(result)));
  auto emitted = scf::IfOp::create(b, types, scalar(branch.getCondition()), /*addThenBlock=*/true,
                                   /*addElseBlock=*/branch.elseBlock() != nullptr);
  for (auto [side, copy] : llvm::zip(branch->getRegions(), emitted->getRegions())) {
    if (side.empty())
      continue;
    b.setInsertionPointToEnd(&copy.front());
    if (failed(emitBlock(side.front())))
      return failure();
    scf::YieldOp::create(b, flatten(side.front().getTerminator()->getOperands()));
  }
  b.setInsertionPointAfter(emitted);
  defineAll(branch.getResults(), branch.thenYield().getOperands(), emitted.getResults());
  return success();
}

LogicalResult Emitter::emitWhile(scf::ForOp loop, hl::ContinueIfOp condition) {
  // The iteration's number is carried like the rest.
  Values names{loop.getInductionVar()}, sources{loop.getLowerBound()};
  llvm::append_range(names, loop.getRegionIterArgs());
  llvm::append_range(sources, loop.getInitArgs());
  Values inits = flatten(sources);
  auto emitted = scf::WhileOp::create(b, ValueRange(inits).getTypes(), inits, nullptr, nullptr);

  b.setInsertionPointToStart(emitted.getBeforeBody());
  defineAll(names, sources, emitted.getBeforeArguments());
  Value isLeft = fold<arith::CmpIOp>(arith::CmpIPredicate::slt, scalar(names[0]),
                                     scalar(loop.getUpperBound()));
  scf::ConditionOp::create(b, both(isLeft, scalar(condition.getCondition())),
                           emitted.getBeforeArguments());

  b.setInsertionPointToStart(emitted.getAfterBody());
  defineAll(names, sources, emitted.getAfterArguments());
  if (failed(emitBlock(*loop.getBody())))
    return failure();
  Values yields{fold<arith::AddIOp>(scalar(names[0]), scalar(loop.getStep()))};
  llvm::append_range(yields, flatten(loop.getYieldedValues()));
  scf::YieldOp::create(b, yields);
  b.setInsertionPointAfter(emitted);
  defineAll(loop.getResults(), loop.getInitArgs(), emitted.getResults().drop_front());
  return success();
}

LogicalResult Emitter::emitLoop(scf::ForOp loop) {
  if (auto conditions = loop.getOps<hl::ContinueIfOp>(); !conditions.empty())
    return emitWhile(loop, *conditions.begin());
  auto emitted = scf::ForOp::create(b, scalar(loop.getLowerBound()), scalar(loop.getUpperBound()),
                                    scalar(loop.getStep()), flatten(loop.getInitArgs()),
                                    [](OpBuilder &, Location, Value, ValueRange) {});
  // The config has decided how far to unroll.
  forbidUnrolling(emitted);
  b.setInsertionPointToStart(emitted.getBody());
  define(loop.getInductionVar(), {emitted.getInductionVar()});
  defineAll(loop.getRegionIterArgs(), loop.getInitArgs(), emitted.getRegionIterArgs());
  if (failed(emitBlock(*loop.getBody())))
    return failure();
  scf::YieldOp::create(b, flatten(loop.getYieldedValues()));
  b.setInsertionPointAfter(emitted);
  defineAll(loop.getResults(), loop.getInitArgs(), emitted.getResults());
  return success();
}

LogicalResult Emitter::emit(Operation *op) {
  b.setLoc(op->getLoc());
  for (Value tile : llvm::make_filter_range(op->getResults(), hl::isTile))
    if (!hlgpu::hasLayout(hl::tileTypeOf(tile)))
      return op->emitOpError("has no layout; hlgpu-assign-layouts must run first");

  LogicalResult result = success();
  llvm::TypeSwitch<Operation *>(op)
      .Case<hl::SplatOp, hl::IndexOp, hl::BroadcastOp, hl::TransposeOp, hl::MaskOp, hl::LoadOp,
            hl::StoreOp, hlgpu::IssueLoadsOp, hlgpu::CopyAsyncOp, hlgpu::ReadOp, hlgpu::WriteOp,
            hlgpu::ConvertOp, hlgpu::WarpReduceOp, hlgpu::MmaOp, hlgpu::SplitOp, hlgpu::RoundOp,
            hl::GatherOp, hl::ScatterOp, hl::AtomicOp, hl::PrintOp, hl::BitcastOp, hl::Fp8CastOp,
            hl::InlinePtxOp, hlgpu::TakeOp, hlgpu::PushOp, hlgpu::ReserveOp, hlgpu::PublishOp,
            hlgpu::PopOp, hlgpu::ReleaseOp, hlgpu::StoreAsyncOp, hlgpu::DrainOp, hlgpu::TensorMmaOp,
            hlgpu::MmaWaitOp, hlgpu::PingPongWaitOp, hlgpu::PingPongArriveOp, hlgpu::SubtileOp,
            hlgpu::CountOp, hlgpu::ExchangeOp, hl::ExpectOp>(
          [&](auto typed) { emitOp(*this, typed); })
      .Case([&](hl::ItemOp item) {
        Value value = scalar(item.getSource());
        bool mayIndex = cta->isAsynchronous() && value.getType().isInteger(32);
        define(item, {mayIndex ? cta->uniform(value) : value});
      })
      .Case<hl::ViewOp, hl::ReshapeOp>(
          [&](auto same) { define(same, registers(same.getSource())); })
      .Case([&](hlgpu::AllocOp alloc) {
        if (!alloc.getOffset() || !(alloc.getSwizzle() || alloc.getTensorMemory()) ||
            (alloc.isQueue() && !alloc.getMbarriers()))
          result =
              alloc.emitOpError("needs an offset and a swizzle, and mbarriers if it is a queue");
      })
      .Case([&](hlgpu::GridSizeOp size) {
        define(size,
               {fold<arith::ExtUIOp>(b.getI64Type(), NVVM::GridDimXOp::create(b, b.getI32Type()))});
      })
      .Case([&](hlgpu::ClusterRankOp rank) {
        define(rank, {fold<arith::ExtUIOp>(b.getI64Type(), cta->rank())});
      })
      .Case([&](hlgpu::ClusterBarrierOp barrier) {
        // An arrival that released would wait for all of the multiprocessor's stores to global
        // memory too.
        if (!barrier.getRelaxed())
          (Instruction(*this) << "fence.release.sync_restrict::shared::cta.cluster").emit();
        cta->emitClusterBarrier(/*isRelaxed=*/true);
      })
      .Case([&](hlgpu::BarrierOp) { cta->emitBarrier(); })
      .Case([&](hlgpu::CommitOp) { NVVM::CpAsyncCommitGroupOp::create(b); })
      .Case([&](hlgpu::WaitOp wait) { NVVM::CpAsyncWaitGroupOp::create(b, wait.getPending()); })
      .Case([&](hlgpu::ProxyFenceOp) {
        (Instruction(*this) << "fence.proxy.async.shared::cta").emit();
      })
      .Case([&](scf::IfOp branch) { result = emitIf(branch); })
      .Case([&](scf::ForOp loop) { result = emitLoop(loop); })
      .Default([&](Operation *) { result = emitPointwise(*this, op); });
  return failed(result) ? result : codeSize.check(op);
}

} // namespace nvvm

namespace {
struct ConvertToNvvm : impl::ConvertToNvvmBase<ConvertToNvvm> {
  void runOnOperation() override {
    for (auto kernel : llvm::to_vector(getOperation().getOps<hl::KernelOp>())) {
      if (failed(requireStage(kernel, Stage::Synchronized, *this)))
        return signalPassFailure();
      for (auto launch : kernel.getOps<hlgpu::LaunchOp>())
        if (failed(nvvm::Emitter(launch, getOperation()).emitFunction()))
          return signalPassFailure();
      kernel.erase();
    }
  }
};
} // namespace

} // namespace tilec
