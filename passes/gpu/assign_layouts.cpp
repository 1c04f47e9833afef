#include "mma/sync.h"
#include "passes/gpu/layout_solver.h"
#include "passes/passes.h"

#include <map>

namespace tilec {

#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "passes/passes.h.inc"

/// Far more than a thread has registers for. It bounds the time spent on a hopeless config.
constexpr uint32_t maxElementsPerThread = 2048;

/// More than this of a tile in shared memory is read again for each use, rather than held in
/// between.
constexpr uint32_t mostElementsKept = 128;

namespace {

/// Carries out a solver's decisions. Users come after what they use, so a backward walk has found
/// every layout that a tile is needed in by the time it reaches the op that makes the tile.
class LayoutAssigner {
public:
  explicit LayoutAssigner(hlgpu::RoleOp role);
  void assign(Block &block);

private:
  void need(OpOperand &use, const Layout &layout) { needs[use.get()][layout].push_back(&use); }
  void setLayout(Operation *op, const Layout &layout);
  void supply(Value tile);
  void share(Value tile);
  void recompute(Operation *op);
  void assignControl(Operation *op);
  void lowerReduce(hl::ReduceOp reduce);
  void lowerSort(hlgpu::SortOp sort);

  OpBuilder builder;
  /// The solver's answers, which it gives for the role as it was.
  DenseSet<Operation *> cheap, volatiles;
  DenseMap<Operation *, Layout> working;
  DenseMap<Value, Layout> kept;
  DenseMap<Value, std::map<Layout, SmallVector<OpOperand *>>> needs;
};

struct AssignLayouts : impl::AssignLayoutsBase<AssignLayouts> {
  void runOnKernel() override {
    eraseDeadOps(getOperation());
    getOperation().walk([](hlgpu::RoleOp role) { LayoutAssigner(role).assign(*role.getBody()); });
    eraseDeadOps(getOperation());

    WalkResult checked = getOperation().walk([](Operation *op) -> WalkResult {
      for (Value tile : llvm::make_filter_range(op->getResults(), hl::isTile))
        if (uint32_t count = hlgpu::layoutOf(tile).registerCount(); count > maxElementsPerThread)
          return emitError(op->getLoc())
                 << "each thread would hold " << count
                 << " elements of this tile, and the limit is " << maxElementsPerThread
                 << ": use smaller block_sizes or more num_warps";
      return success();
    });
    if (checked.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace

LayoutAssigner::LayoutAssigner(hlgpu::RoleOp role) : builder(role) {
  LayoutSolver solver(role);
  role.walk([&](Operation *op) {
    for (Value tile : llvm::make_filter_range(op->getResults(), hl::isTile))
      kept[tile] = solver.layoutOf(tile);
    for (Region &region : op->getRegions())
      for (Value tile : llvm::make_filter_range(region.getArguments(), hl::isTile))
        kept[tile] = solver.layoutOf(tile);
    if (op->getNumRegions())
      return;
    bool makesTile = llvm::any_of(op->getResults(), hl::isTile);
    if (makesTile && solver.isCheap(op->getResult(0)))
      cheap.insert(op);
    else if (makesTile || isa<hl::StoreOp, hl::ScatterOp>(op))
      working[op] = solver.workingLayout(op);
    if (solver.isVolatile(op))
      volatiles.insert(op);
  });
}

static Layout scalesLayout(hlgpu::MmaOp mma, OpOperand &use, const Layout &acc) {
  uint32_t count = hl::columnsOf(hl::tileTypeOf(mma.getScales().front()));
  bool isLeft = use.getOperandNumber() == mma.getScales().getBeginOperandIndex();
  return (isLeft ? syncLhsScales : syncRhsScales)(mma.getMmaShape(), count, acc);
}

/// Gives the op's results `layout`, and asks for its operands in the layouts that go with it.
void LayoutAssigner::setLayout(Operation *op, const Layout &layout) {
  for (Value result : op->getResults())
    result.setType(hlgpu::withLayout(hl::tileTypeOf(result), layout));
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  for (OpOperand &use : op->getOpOperands()) {
    if (!hl::isTile(use.get()))
      continue;
    if (mma && use.getOperandNumber() < mma.getLhs().size())
      need(use, mma.getMmaShape().lhs(layout));
    else if (mma && use.getOperandNumber() < mma.getAccMutable().getOperandNumber())
      need(use, mma.getMmaShape().rhs(layout));
    else if (mma && &use != &mma.getAccMutable())
      need(use, scalesLayout(mma, use, layout));
    else
      need(use, LayoutSolver::operandLayout(op, layout));
  }
}

/// Converts a tile, which has its layout by now, for the uses that need another.
void LayoutAssigner::supply(Value tile) {
  builder.setInsertionPointAfterValue(tile);
  for (auto &[layout, uses] : needs[tile]) {
    if (layout == hlgpu::layoutOf(tile))
      continue;
    Value converted =
        hlgpu::ConvertOp::create(builder, uses.front()->getOwner()->getLoc(),
                                 hlgpu::withLayout(hl::tileTypeOf(tile), layout), tile);
    for (OpOperand *use : uses)
      use->set(converted);
  }
}

/// Supplies a tile that is right only in the first of the threads that hold a copy of an element.
void LayoutAssigner::share(Value tile) {
  RankedTensorType type = hl::tileTypeOf(tile);
  Location loc = tile.getLoc();
  builder.setInsertionPointAfterValue(tile);
  Value buffer = hlgpu::AllocOp::create(builder, loc, type);
  hlgpu::WriteOp::create(builder, loc, tile, buffer);
  for (auto &[layout, uses] : needs[tile]) {
    Value read =
        hlgpu::ReadOp::create(builder, loc, hlgpu::withLayout(type, layout), buffer, nullptr);
    for (OpOperand *use : uses)
      use->set(read);
  }
}

/// Replaces a cheap op with one copy for each layout that it is needed in.
void LayoutAssigner::recompute(Operation *op) {
  builder.setInsertionPoint(op);
  std::map<Layout, Operation *> copies;
  for (OpResult result : op->getResults()) {
    for (auto &[layout, uses] : needs.lookup(result)) {
      bool isPerUse =
          isa<hlgpu::ReadOp, hl::TransposeOp>(op) && layout.registerCount() > mostElementsKept;
      for (OpOperand *use : uses) {
        Operation *&copy = copies[layout];
        if (!copy || isPerUse)
          setLayout(copy = builder.clone(*op), layout);
        use->set(copy->getResult(result.getResultNumber()));
      }
    }
  }
}

/// What a loop or a condition gives has one layout on every way by which it can get there.
void LayoutAssigner::assignControl(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  SmallVector<Value> arguments;
  for (OpResult result : llvm::make_filter_range(op->getResults(), hl::isTile)) {
    Layout layout = kept[result];
    result.setType(hlgpu::withLayout(hl::tileTypeOf(result), layout));
    supply(result);
    if (loop) {
      arguments.emplace_back(loop.getTiedLoopRegionIterArg(result)).setType(result.getType());
      need(*loop.getTiedLoopInit(result), layout);
    }
    for (Region &region : op->getRegions())
      need(region.front().getTerminator()->getOpOperand(result.getResultNumber()), layout);
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      assign(block);
  for (Value argument : arguments)
    supply(argument);
}

/// Each warp reduces its part. If several share the axis, every thread then gathers their results
/// and reduces those, so that all get the same bits.
void LayoutAssigner::lowerReduce(hl::ReduceOp reduce) {
  builder.setInsertionPoint(reduce);
  Location loc = reduce.getLoc();
  int64_t axis = reduce.getAxis();
  auto reduceInWarps = [&](Value tile, RankedTensorType type) {
    return hlgpu::WarpReduceOp::create(builder, loc, hlgpu::WarpReduceOp::resultType(type, axis),
                                       reduce.getCombiner(), tile, axis);
  };
  Layout source = kept[reduce.getSource()];
  auto partial =
      reduceInWarps(reduce.getSource(), hlgpu::withLayout(reduce.getSource().getType(), source));
  need(partial.getSourceMutable(), source);

  if (RankedTensorType type = partial.getType(); type.getDimSize(axis) > 1) {
    Layout gathered = hlgpu::layoutOf(type);
    for (uint32_t &step : gathered.threads)
      step &= ~layout::axisMask(type.getShape(), axis);
    type = hlgpu::withLayout(type, gathered);
    partial = reduceInWarps(hlgpu::ConvertOp::create(builder, loc, type, partial), type);
  }
  Value result = hl::ReshapeOp::create(
      builder, loc, hlgpu::withLayout(reduce.getType(), working[reduce]), partial);
  reduce.replaceAllUsesWith(result);
  auto uses = needs.lookup(reduce);
  needs[result] = std::move(uses);
  supply(result);
}

/// The network works on tiles of one axis, and starts by renaming the bits of their positions.
void LayoutAssigner::lowerSort(hlgpu::SortOp sort) {
  ImplicitLocOpBuilder b(sort.getLoc(), sort);
  Layout source = working[sort];
  layout::SortingNetwork network = LayoutSolver::networkOf(sort, source);
  auto typed = [](Value like, ArrayRef<int64_t> shape, const Layout &layout) {
    return hlgpu::withLayout(RankedTensorType::get(shape, hl::tileTypeOf(like).getElementType()),
                             layout);
  };
  auto convert = [&](Value key, const Layout &layout) -> Value {
    if (layout == hlgpu::layoutOf(key))
      return key;
    return hlgpu::ConvertOp::create(b, typed(key, layout.elements, layout), key);
  };

  // With an axis for each bit, the highest first, the renaming is a transpose.
  int64_t bits = std::ssize(network.renaming);
  SmallVector<int64_t> twos(bits, 2), order(bits);
  for (auto [bit, renamed] : llvm::enumerate(network.renaming))
    order[bits - 1 - std::countr_zero(renamed)] = bits - 1 - bit;
  Layout renamed = source.mapped(network.renaming);
  SmallVector<Value> keys;
  for (Value key : sort.getKeys()) {
    auto split = hl::ReshapeOp::create(b, typed(key, twos, source), key);
    need(split.getSourceMutable(), source);
    key = hl::TransposeOp::create(b, typed(key, twos, renamed), split, order);
    keys.push_back(hl::ReshapeOp::create(b, typed(key, source.elements, renamed), key));
  }

  for (const layout::SortingNetwork::Step &step : network.steps) {
    SmallVector<Type> types;
    for (Value &key : keys) {
      key = convert(key, step.layout);
      types.push_back(
          hlgpu::ExchangeOp::resultType(hl::tileTypeOf(key), step.distance, step.halves));
    }
    keys = hlgpu::ExchangeOp::create(b, types, keys, step.distance, step.direction, step.halves)
               .getResults();
  }

  for (auto [key, old] : llvm::zip(keys, sort.getResults())) {
    Value result = hl::ReshapeOp::create(
        b, typed(key, hl::tileTypeOf(old).getShape(), hlgpu::layoutOf(key)), key);
    old.replaceAllUsesWith(result);
    auto uses = needs.lookup(old);
    needs[result] = std::move(uses);
    supply(result);
  }
}

void LayoutAssigner::assign(Block &block) {
  SmallVector<Operation *> ops(llvm::make_pointer_range(block));
  for (Operation *op : llvm::reverse(ops)) {
    if (op->getNumRegions()) {
      assignControl(op);
    } else if (auto copy = dyn_cast<hlgpu::CopyAsyncOp>(op)) {
      setLayout(op, hlgpu::layoutOf(copy));
    } else if (auto write = dyn_cast<hlgpu::WriteOp>(op);
               write && hlgpu::isInTensorMemory(write.getBuffer())) {
      setLayout(op, LayoutSolver::tensorMemoryLayout(write.getBuffer(), hlgpu::roleOf(op)));
    } else if (isa<hl::ItemOp, hl::ExpectOp, hlgpu::WriteOp>(op)) {
      need(op->getOpOperand(0), kept[op->getOperand(0)]);
    } else if (auto print = dyn_cast<hl::PrintOp>(op)) {
      for (OpOperand &use : print.getValuesMutable())
        need(use, kept[print.getValues()[0]]);
    } else if (auto reduce = dyn_cast<hl::ReduceOp>(op)) {
      lowerReduce(reduce);
    } else if (auto sort = dyn_cast<hlgpu::SortOp>(op)) {
      lowerSort(sort);
    } else if (auto count = dyn_cast<hlgpu::CountOp>(op)) {
      need(count.getPositionsMutable(), kept[count.getPositions()]);
    } else if (cheap.contains(op)) {
      recompute(op);
    } else if (working.contains(op)) {
      setLayout(op, working[op]);
      if (volatiles.contains(op) && working[op].copyMask() && !op->use_empty())
        share(op->getResult(0));
      else
        for (Value result : op->getResults())
          supply(result);
    }
  }
}

} // namespace tilec
