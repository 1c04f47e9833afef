// A tile with a long axis is never held whole. Each reduction of that axis, and each store along
// it, becomes a loop that computes its operand afresh from the loads, one piece at a time.
#include "passes/hl/binding.h"

#include "dialects/hl/access.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>

namespace tilec {

#define GEN_PASS_DEF_ROLLREDUCTIONS
#include "passes/passes.h.inc"

/// With 16 warps, a longer f32 row takes more than 64 registers of each thread.
constexpr int64_t longestHeld = 32768, usualPiece = 8192;

/// A tile's axes, in which none that is a block equals a fixed one.
static SmallVector<hl::Axis> axesOf(Value value) {
  SmallVector<hl::Axis> axes = hl::axesOf(value.getType());
  if (hl::isTile(value))
    if (auto marks = dyn_cast_or_null<DenseBoolArrayAttr>(hl::tileTypeOf(value).getEncoding()))
      for (auto [axis, isBlock] : llvm::zip(axes, marks.asArrayRef()))
        axis.block = isBlock ? 0 : -1;
  return axes;
}

namespace {

/// Rolls the axes of one size, in one launch.
class Roller {
public:
  Roller(hl::LoopOp grid, int64_t length, int64_t piece);
  /// The op that keeps the axis from being rolled, if any, and why.
  std::pair<Operation *, StringRef> obstacle() const;
  void run();

private:
  int64_t longAxes(Value value) const { return llvm::count(axesOf(value), hl::Axis{length}); }
  size_t longAxis(Value tile) const {
    SmallVector<hl::Axis> axes = axesOf(tile);
    return llvm::find(axes, hl::Axis{length}) - axes.begin();
  }
  bool isLong(Value value) const { return longAxes(value) > 0; }
  bool canSplit(Operation *op) const;
  bool staysUnchanged(hl::Access load) const;
  Operation *clonePiece(TileBuilder &b, Operation *op, IRMapping &pieces, Value begin) const;
  void roll(Operation *sink);

  mutable hl::LoopOp grid;
  int64_t length, piece;
  /// In program order: the ops that make long tiles, and those that only use them.
  SmallVector<Operation *> makers, sinks;
};

} // namespace

Roller::Roller(hl::LoopOp grid, int64_t length, int64_t piece)
    : grid(grid), length(length), piece(piece) {
  auto anyIsLong = [&](ValueRange values) {
    return llvm::any_of(values, [&](Value value) { return isLong(value); });
  };
  grid->getParentOp()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op != grid && isa<hl::LoopOp>(op) && cast<hl::LoopOp>(op).isGrid())
      return WalkResult::skip();
    if (anyIsLong(op->getResults()) && !isa<hl::AtomicOp>(op))
      makers.push_back(op);
    else if (anyIsLong(op->getOperands()) && grid->isAncestor(op))
      sinks.push_back(op);
    return WalkResult::advance();
  });
}

bool Roller::canSplit(Operation *op) const {
  if (llvm::any_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                   [&](Value value) { return longAxes(value) > 1; }))
    return false;
  if (auto reshape = dyn_cast<hl::ReshapeOp>(op))
    return !reshape.regroups();
  if (auto dot = dyn_cast<hl::DotOp>(op))
    return axesOf(dot.getLhs())[1] != hl::Axis{length};
  if (isa<hl::AtomicOp>(op))
    return op->use_empty();
  return hl::isPointwise(op) || isa<hl::Access, hl::SplatOp, hl::IndexOp, hl::BroadcastOp,
                                    hl::TransposeOp, hl::MaskOp, hl::ReduceOp>(op);
}

/// A load may be repeated later if nothing overwrites it, or only the last loop, piece by piece.
bool Roller::staysUnchanged(hl::Access load) const {
  auto isSame = [](Value a, Value b) { return isEqualConstantIntOrValue(a, b); };
  auto check = [&](hl::Access store) -> WalkResult {
    if (!hl::writes(store) || hl::argumentOf(store.getTensor()) != hl::argumentOf(load.getTensor()))
      return success();
    return success(store == sinks.back() && isa<hl::StoreOp>(*store) && isa<hl::LoadOp>(*load) &&
                   store->getBlock() == load->getBlock() && store.getTensor() == load.getTensor() &&
                   store.getDims() == load.getDims() && store.getTileType() == load.getTileType() &&
                   llvm::all_of_zip(store.getOffsets(), load.getOffsets(), isSame));
  };
  return !grid.walk(check).wasInterrupted();
}

std::pair<Operation *, StringRef> Roller::obstacle() const {
  for (Operation *op : llvm::concat<Operation *const>(makers, sinks))
    if (!canSplit(op))
      return {op, "this needs the whole of it at once"};
  for (Operation *op : makers)
    if (auto load = dyn_cast<hl::Access>(op); load && !staysUnchanged(load))
      return {op, "this would be loaded again, after its tensor may have been written"};
  return {};
}

Operation *Roller::clonePiece(TileBuilder &b, Operation *op, IRMapping &pieces, Value begin) const {
  auto moved = [&](Value offset) { return b.createOrFold<arith::AddIOp>(offset, begin); };
  auto rest = [&](Value extent) {
    Value left = b.createOrFold<arith::SubIOp>(b.with<arith::MinSIOp>(extent, length), begin);
    return b.with<arith::MinSIOp>(left, piece);
  };
  Operation *copy = b.clone(*op, pieces);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(copy);
  auto update = [](OpOperand &operand, const auto &change) { operand.set(change(operand.get())); };
  if (auto access = dyn_cast<hl::Access>(copy)) {
    size_t axis = longAxis(hl::tileOf(cast<hl::Access>(op)));
    if (int64_t dim = access.getDims()[axis]; dim != hl::noDim)
      update(access.getOffsetsMutable()[dim], moved);
    update(access.getExtentsMutable()[axis], rest);
  } else if (auto index = dyn_cast<hl::IndexOp>(copy)) {
    update(index.getBeginMutable(), moved);
    update(index.getExtentMutable(), rest);
  } else if (auto mask = dyn_cast<hl::MaskOp>(copy)) {
    update(mask.getExtentsMutable()[longAxis(mask)], rest);
  } else if (auto reduce = dyn_cast<hl::ReduceOp>(copy); reduce && !isLong(reduce)) {
    update(reduce.getExtentMutable(), rest);
  }

  for (Value result : copy->getResults()) {
    if (!isLong(result))
      continue;
    SmallVector<int64_t> shape(hl::tileTypeOf(result).getShape());
    shape[longAxis(result)] = piece;
    result.setType(hl::tileTypeOf(result).clone(shape));
  }
  return copy;
}

void Roller::roll(Operation *sink) {
  llvm::SetVector<Operation *> needed;
  needed.insert(sink);
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands())
      if (isLong(operand))
        needed.insert(operand.getDefiningOp());

  TileBuilder b(sink);
  auto reduce = dyn_cast<hl::ReduceOp>(sink);
  SmallVector<Value> inits;
  if (reduce)
    inits.push_back(b.splat(reduce.getType(), arith::ConstantOp::create(b, identityOf(reduce))));
  Value iterations = b.i64(llvm::divideCeil(length, piece));
  auto loop = hl::LoopOp::create(b, ValueRange(inits).getTypes(), iterations, inits,
                                 /*untuned=*/true, nullptr);
  Block *body = b.createBlock(&loop.getRegion(), {}, iterations.getType(), b.getLoc());
  Value begin = b.with<arith::MulIOp>(body->getArgument(0), piece);

  IRMapping pieces;
  for (Operation *op : makers)
    if (needed.contains(op))
      clonePiece(b, op, pieces, begin);
  Operation *last = clonePiece(b, sink, pieces, begin);
  SmallVector<Value> yields;
  if (reduce) {
    yields.push_back(combine(b, reduce.getCombiner(),
                             body->addArgument(reduce.getType(), b.getLoc()), last->getResult(0)));
    reduce.replaceAllUsesWith(loop.getResult(0));
  }
  hl::YieldOp::create(b, yields);
  sink->erase();
}

void Roller::run() {
  llvm::for_each(sinks, [&](Operation *sink) { roll(sink); });
  for (Operation *op : llvm::reverse(makers))
    if (op->use_empty())
      op->erase();
}

/// If a cluster can hold the whole axis, each of its CTAs takes one piece.
static int64_t defaultPiece(int64_t length, const Config &launch, const Target &target) {
  int64_t ctas = std::min(launch.numCtas.value_or(1), hlgpu::maxCluster);
  constexpr int64_t alignment = 16;
  int64_t share = llvm::alignTo(llvm::divideCeil(length, ctas), alignment);
  bool isHeld =
      target.hasClusters && launch.clusterReductions.value_or(true) && share <= longestHeld;
  return isHeld ? share : usualPiece;
}

void planRolling(hl::KernelOp kernel, Config &config) {
  // The length that each entry is for, and the launches that reduce it.
  llvm::MapVector<int64_t, llvm::SetVector<Operation *>> lengths;
  for (auto grid : kernel.getOps<hl::LoopOp>())
    grid.walk([&](hl::ReduceOp reduce) {
      if (int64_t length = reduce.getSource().getType().getDimSize(reduce.getAxis()); length > 1)
        lengths[length].insert(grid);
    });
  std::vector<int64_t> &pieces = config.reductionLoops;
  auto surplus = llvm::drop_begin(pieces, std::min(pieces.size(), lengths.size()));
  if (llvm::any_of(surplus, [](int64_t piece) { return piece != 0; }))
    trim(pieces, lengths.size(), "reduction_loops", kernel.getLoc());
  pieces.resize(lengths.size());

  DenseMap<Operation *, SmallVector<Attribute>> plans;
  for (auto [entry, piece] : llvm::zip(lengths, pieces)) {
    int64_t length = entry.first;
    if (piece == 0 && length > longestHeld)
      piece = defaultPiece(length, configFor(cast<hl::LoopOp>(entry.second.front()), config),
                           hl::targetOf(kernel));
    for (Operation *grid : entry.second)
      if (piece != 0 && piece < length)
        plans[grid].push_back(hl::RolledAxisAttr::get(kernel.getContext(), length, piece));
  }
  for (const auto &[grid, plan] : plans)
    grid->setAttr(hl::rolledAxesKey, ArrayAttr::get(kernel.getContext(), plan));
  while (!pieces.empty() && pieces.back() == 0)
    pieces.pop_back();
}

/// Each length that a launch is to roll, with its piece.
static SmallVector<std::pair<int64_t, int64_t>> planOf(hl::LoopOp grid) {
  SmallVector<std::pair<int64_t, int64_t>> plan;
  if (auto axes = grid->getAttrOfType<ArrayAttr>(hl::rolledAxesKey))
    for (auto axis : axes.getAsRange<hl::RolledAxisAttr>())
      plan.emplace_back(axis.getLength(), axis.getPiece());
  return plan;
}

static void rollAll(hl::KernelOp kernel, bool makesRemarks) {
  for (auto grid : kernel.getOps<hl::LoopOp>()) {
    for (auto [length, piece] : planOf(grid)) {
      Roller roller(grid, length, piece);
      auto [op, reason] = roller.obstacle();
      if (!op)
        roller.run();
      else if (makesRemarks)
        emitRemark(op->getLoc()) << "the axis of " << length
                                 << " is not rolled into a loop: " << reason
                                 << "; loop over it with hl::tile instead";
    }
    grid->removeAttr(hl::rolledAxesKey);
  }
}

OwningOpRef<hl::KernelOp> rolledCopy(hl::KernelOp kernel) {
  OwningOpRef<hl::KernelOp> copy = kernel.clone();
  rollAll(*copy, /*makesRemarks=*/false);
  return copy;
}

RankedTensorType markBlocks(hl::KernelOp kernel, RankedTensorType tuned, RankedTensorType bound) {
  SmallVector<bool> marks;
  for (auto [axis, size] : llvm::zip(hl::axesOf(tuned), bound.getShape()))
    marks.push_back(axis.isTuned() && llvm::any_of(kernel.getOps<hl::LoopOp>(), [&](auto grid) {
                      return llvm::is_contained(llvm::make_first_range(planOf(grid)), size);
                    }));
  return llvm::is_contained(marks, true)
             ? bound.cloneWithEncoding(DenseBoolArrayAttr::get(kernel.getContext(), marks))
             : bound;
}

namespace {
struct RollReductions : impl::RollReductionsBase<RollReductions> {
  void runOnKernel() override {
    rollAll(getOperation(), /*makesRemarks=*/true);
    auto unmark = [](Value value) {
      if (hl::isTile(value))
        value.setType(hl::tileTypeOf(value).dropEncoding());
    };
    getOperation().walk([&](Operation *op) {
      llvm::for_each(op->getResults(), unmark);
      if (auto loop = dyn_cast<hl::LoopOp>(op))
        llvm::for_each(loop.getCarried(), unmark);
    });
  }
};
} // namespace

} // namespace tilec
