// A tile with a long axis is never held whole. Each reduction, histogram and top-k of that axis,
// and each store along it, becomes a loop that computes its operand afresh from the loads, one
// piece at a time.
#include "passes/hl/binding.h"

#include "dialects/hl/access.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>

#include <set>

namespace tilec {

#define GEN_PASS_DEF_ROLLREDUCTIONS
#include "passes/passes.h.inc"

/// With 16 warps, a longer f32 row takes more than 64 registers of each thread.
constexpr int64_t usualPiece = 8192;

/// A tile's axes, in which none that is a block equals a fixed one.
static SmallVector<hl::Axis> axesOf(Value value) {
  SmallVector<hl::Axis> axes = hl::axesOf(value.getType());
  if (hl::isTile(value))
    if (auto marks = dyn_cast_or_null<DenseBoolArrayAttr>(hl::tileTypeOf(value).getEncoding()))
      for (auto [axis, isBlock] : llvm::zip(axes, marks.asArrayRef()))
        axis.block = isBlock ? 0 : -1;
  return axes;
}

/// The reverse of `axesOf`.
static RankedTensorType typeOf(ArrayRef<hl::Axis> axes, Type element) {
  if (llvm::any_of(axes, [](hl::Axis axis) { return ShapedType::isDynamic(axis.size); }))
    return hl::tileType(axes, element);
  auto marks = llvm::map_to_vector(axes, std::mem_fn(&hl::Axis::isTuned));
  return RankedTensorType::get(llvm::map_to_vector(axes, std::mem_fn(&hl::Axis::size)), element,
                               llvm::is_contained(marks, true)
                                   ? DenseBoolArrayAttr::get(element.getContext(), marks)
                                   : nullptr);
}

/// An extent that takes in the whole of any axis.
static Value whole(TileBuilder &b) { return b.i64(hl::maxTileElements); }

/// Like `TileBuilder::coordinates`, for axes that may be blocks.
static Value coordinates(TileBuilder &b, ArrayRef<hl::Axis> axes, size_t axis) {
  Type i64 = b.getI64Type();
  SmallVector<hl::Axis> alone(axes.size(), hl::Axis{1});
  alone[axis] = axes[axis];
  Value line = hl::IndexOp::create(b, typeOf(axes[axis], i64), b.i64(0), whole(b));
  return hl::BroadcastOp::create(b, typeOf(axes, i64),
                                 hl::ReshapeOp::create(b, typeOf(alone, i64), line));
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
  Value extentOfPiece(TileBuilder &b, Value extent, Value begin) const;
  using Values = SmallVector<Value>;
  /// Given the pieces of the sink's operands, where they begin and what is carried, gives what is
  /// carried next.
  using Step = function_ref<Values(IRMapping &, Value, ValueRange)>;
  hl::LoopOp loopOverPieces(TileBuilder &b, Operation *sink, ValueRange inits, Step step) const;
  void roll(Operation *sink);
  std::pair<Value, Value> findLeaders(TileBuilder &b, hl::SortOp sort, Value extent) const;
  void rollTopK(hl::SortOp sort);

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
    return axesOf(dot.getLhs()).back() != hl::Axis{length} &&
           (!dot.isScaled() || axesOf(dot.getScales().front())[1] != hl::Axis{length});
  if (auto sort = dyn_cast<hl::SortOp>(op)) {
    hl::Axis kept = axesOf(sort.getValues())[sort.getAxis()];
    if (axesOf(sort.getSource())[sort.getAxis()] != hl::Axis{length})
      return kept != hl::Axis{length};
    return sort.getReverse() && !sort.getPositions() && kept.size > 0 && 2 * kept.size <= piece;
  }
  if (auto histogram = dyn_cast<hl::HistogramOp>(op))
    return !isLong(histogram);
  if (isa<hl::AtomicOp>(op))
    return op->use_empty();
  return hl::isPointwise(op) || isa<hl::Access, hl::SplatOp, hl::IndexOp, hl::BroadcastOp,
                                    hl::TransposeOp, hl::MaskOp, hl::ReduceOp, hl::ExpectOp>(op);
}

/// A load may be repeated later if nothing overwrites it, or only the last loop, piece by piece.
bool Roller::staysUnchanged(hl::Access load) const {
  auto isSame = [](Value a, Value b) { return isEqualConstantIntOrValue(a, b); };
  auto check = [&](hl::Access store) -> WalkResult {
    if (!hl::writes(store) || hl::argumentOf(store.getTensor()) != hl::argumentOf(load.getTensor()))
      return success();
    return success(store == sinks.back() && !hl::hasOrderedAtomics(grid) &&
                   isa<hl::StoreOp>(*store) && isa<hl::LoadOp>(*load) &&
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

Value Roller::extentOfPiece(TileBuilder &b, Value extent, Value begin) const {
  Value left = b.createOrFold<arith::SubIOp>(b.with<arith::MinSIOp>(extent, length), begin);
  return b.with<arith::MinSIOp>(left, piece);
}

Operation *Roller::clonePiece(TileBuilder &b, Operation *op, IRMapping &pieces, Value begin) const {
  auto moved = [&](Value offset) { return b.createOrFold<arith::AddIOp>(offset, begin); };
  auto rest = [&](Value extent) { return extentOfPiece(b, extent, begin); };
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
  } else if (isa<hl::HistogramOp, hl::ExpectOp>(op)) {
    // The tile is followed by its extents.
    update(copy->getOpOperand(1 + longAxis(op->getOperand(0))), rest);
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

hl::LoopOp Roller::loopOverPieces(TileBuilder &b, Operation *sink, ValueRange inits,
                                  Step step) const {
  llvm::SetVector<Operation *> needed;
  needed.insert(sink);
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands())
      if (isLong(operand))
        needed.insert(operand.getDefiningOp());

  Value iterations = b.i64(llvm::divideCeil(length, piece));
  auto loop = hl::LoopOp::create(b, inits.getTypes(), iterations, inits, /*untuned=*/true, nullptr);
  OpBuilder::InsertionGuard guard(b);
  Block *body = b.createBlock(&loop.getRegion(), {}, iterations.getType(), b.getLoc());
  for (Value init : inits)
    body->addArgument(init.getType(), b.getLoc());
  Value begin = b.with<arith::MulIOp>(body->getArgument(0), piece);

  IRMapping pieces;
  for (Operation *op : makers)
    if (needed.contains(op))
      clonePiece(b, op, pieces, begin);
  hl::YieldOp::create(b, step(pieces, begin, loop.getCarried()));
  return loop;
}

void Roller::roll(Operation *sink) {
  if (auto sort = dyn_cast<hl::SortOp>(sink))
    return rollTopK(sort);
  TileBuilder b(sink);
  Values inits;
  hl::Combiner combiner = hl::Combiner::Sum;
  if (auto reduce = dyn_cast<hl::ReduceOp>(sink)) {
    inits.push_back(b.splat(reduce.getType(), arith::ConstantOp::create(b, identityOf(reduce))));
    combiner = reduce.getCombiner();
  } else if (auto histogram = dyn_cast<hl::HistogramOp>(sink)) {
    inits.push_back(b.filled(histogram.getType(), 0));
  }
  auto step = [&](IRMapping &pieces, Value begin, ValueRange totals) {
    Operation *last = clonePiece(b, sink, pieces, begin);
    return totals.empty() ? Values() : Values{combine(b, combiner, totals[0], last->getResult(0))};
  };
  hl::LoopOp loop = loopOverPieces(b, sink, inits, step);
  if (!inits.empty())
    sink->replaceAllUsesWith(loop);
  sink->erase();
}

/// A top-k is mostly done by a few CTAs, each alone on its multiprocessor, where nothing else would
/// hide the latency of its loads. So its loops get the stages that the config gives the launch.
static void prefetch(hl::LoopOp loop, hl::LoopOp grid) {
  auto configs = grid->getAttrOfType<ArrayAttr>(hl::loopConfigsKey);
  if (!configs)
    return;
  Builder b(loop);
  auto ofGrid = cast<hl::LoopConfigAttr>(configs[0]);
  loop->setAttr(hl::loopConfigsKey, b.getArrayAttr(b.getAttr<hl::LoopConfigAttr>(
                                        ofGrid.getStages(), /*unroll=*/1, nullptr, nullptr,
                                        ofGrid.getDefaultStages())));
}

/// The first of the greatest elements of each group, and its position.
std::pair<Value, Value> Roller::findLeaders(TileBuilder &b, hl::SortOp sort, Value extent) const {
  SmallVector<hl::Axis> axes = axesOf(sort.getSource());
  size_t axis = sort.getAxis();
  axes[axis] = {piece};
  Type element = getElementTypeOrSelf(sort.getSource()), i32 = b.getI32Type();
  Value least = b.splat(typeOf(axes, element),
                        arith::ConstantOp::create(b, identityOf(hl::Combiner::Max, element)));

  auto step = [&](IRMapping &pieces, Value begin, ValueRange carried) {
    Values extents(axes.size(), whole(b));
    extents[axis] = extentOfPiece(b, extent, begin);
    Value next = hl::MaskOp::create(b, pieces.lookup(sort.getSource()), least, extents);
    Value leader = carried[0], leads;
    if (isa<FloatType>(element)) {
      // A NaN takes the lead from any number, and then keeps it.
      leads = arith::CmpFOp::create(b, arith::CmpFPredicate::UGT, next, leader);
      leads = b.both(leads, arith::CmpFOp::create(b, arith::CmpFPredicate::ORD, leader, leader));
    } else {
      leads = b.is(arith::CmpIPredicate::sgt, next, leader);
    }
    Value begins = b.splat(next.getType(), b.as<arith::TruncIOp>(i32, begin));
    return Values{b.where(leads, next, leader), b.where(leads, begins, carried[1])};
  };
  hl::LoopOp loop = loopOverPieces(b, sort, {least, b.filled(typeOf(axes, i32), 0)}, step);
  prefetch(loop, grid);
  Value groups = b.as<arith::TruncIOp>(i32, coordinates(b, axes, axis));
  return {loop.getResult(0), arith::AddIOp::create(b, loop.getResult(1), groups)};
}

// The elements at one place in every piece are a group. Whatever is among the first k elements is
// in one of the k groups whose leaders come first. So one loop finds the leaders, at a comparison
// for each element, and another collects the members of those few groups. Only the leaders and the
// members go through a sorting network, whatever the data.
void Roller::rollTopK(hl::SortOp sort) {
  TileBuilder b(sort);
  size_t axis = sort.getAxis();
  Type element = getElementTypeOrSelf(sort.getSource()), i64 = b.getI64Type();
  auto along = [&](ArrayRef<hl::Axis> parts) {
    SmallVector<hl::Axis> axes = axesOf(sort.getSource());
    axes.insert(axes.erase(axes.begin() + axis), parts.begin(), parts.end());
    return axes;
  };
  hl::Axis chosen{static_cast<int64_t>(llvm::PowerOf2Ceil(axesOf(sort.getValues())[axis].size))};
  hl::Axis count{static_cast<int64_t>(llvm::divideCeil(length, piece))};
  SmallVector<hl::Axis> members = along(hl::Axis{count.size * chosen.size});
  Value extent = b.with<arith::MinSIOp>(sort.getExtent(), length);

  auto [leaders, positions] = findLeaders(b, sort, extent);
  Value groups = hl::SortOp::create(b, typeOf(along(chosen), element), typeOf(along(chosen), i64),
                                    leaders, positions, axis, extent,
                                    /*reverse=*/true)
                     .getIndices();
  groups = b.with<arith::RemSIOp>(groups, piece);
  // A short extent may leave fewer groups than are chosen.
  groups = b.where(b.is(arith::CmpIPredicate::slt, coordinates(b, along(chosen), axis), extent),
                   groups, b.filled(groups.getType(), length));
  groups = hl::ReshapeOp::create(b, typeOf(along({hl::Axis{1}, chosen}), i64), groups);
  groups = hl::BroadcastOp::create(b, typeOf(along({count, chosen}), i64), groups);
  groups = hl::ReshapeOp::create(b, typeOf(members, i64), groups);
  Value begins = b.with<arith::MulIOp>(
      b.with<arith::DivSIOp>(coordinates(b, members, axis), chosen.size), piece);

  auto collect = [&](IRMapping &pieces, Value begin, ValueRange carried) {
    Values indices, extents(members.size(), whole(b));
    for (size_t i = 0; i < members.size(); ++i)
      indices.push_back(i == axis ? groups : coordinates(b, members, i));
    Value taken = hl::TakeOp::create(b, carried[0].getType(), pieces.lookup(sort.getSource()),
                                     indices, extents);
    return Values{b.where(b.is(arith::CmpIPredicate::eq, begins, begin), taken, carried[0])};
  };
  hl::LoopOp loop = loopOverPieces(b, sort, b.filled(typeOf(members, element), 0), collect);
  prefetch(loop, grid);
  sort.getSourceMutable().set(loop.getResult(0));
  sort.getExtentMutable().set(extent);
  sort.getPositionsMutable().assign(
      b.as<arith::TruncIOp>(b.getI32Type(), arith::AddIOp::create(b, begins, groups)));
}

void Roller::run() {
  llvm::for_each(sinks, [&](Operation *sink) { roll(sink); });
  for (Operation *op : llvm::reverse(makers))
    if (op->use_empty())
      op->erase();
}

/// If a cluster can hold the whole axis, each of its CTAs takes one piece.
static int64_t defaultPiece(int64_t length, const Config &launch, hl::KernelOp kernel) {
  int64_t ctas = std::min(launch.numCtas.value_or(1), hlgpu::maxCluster);
  constexpr int64_t alignment = 16;
  int64_t share = llvm::alignTo(llvm::divideCeil(length, ctas), alignment);
  bool isHeld = ctas > 1 && hl::targetOf(kernel).hasClusters &&
                launch.clusterReductions.value_or(true) && share <= longestHeld;
  return isHeld ? share : usualPiece;
}

void planRolling(hl::KernelOp kernel, Config &config, bool makesRemarks) {
  // The length that each entry is for, and the launches that reduce it.
  llvm::MapVector<int64_t, llvm::SetVector<Operation *>> lengths;
  // Those of top-ks, whose keys take two registers each.
  std::set<int64_t> ranked;
  for (auto grid : kernel.getOps<hl::LoopOp>())
    grid.walk([&](Operation *op) {
      ArrayRef<int64_t> reduced;
      if (auto reduce = dyn_cast<hl::ReduceOp>(op))
        reduced = reduce.getSource().getType().getShape().slice(reduce.getAxis(), 1);
      if (auto histogram = dyn_cast<hl::HistogramOp>(op))
        reduced = histogram.getSource().getType().getShape();
      if (auto sort = dyn_cast<hl::SortOp>(op);
          sort && sort.getValues().getType() != sort.getSource().getType()) {
        reduced = sort.getSource().getType().getShape().slice(sort.getAxis(), 1);
        ranked.insert(reduced[0]);
      }
      for (int64_t length : reduced)
        if (length > 1)
          lengths[length].insert(grid);
    });
  std::vector<int64_t> &pieces = config.reductionLoops;
  auto surplus = llvm::drop_begin(pieces, std::min(pieces.size(), lengths.size()));
  if (makesRemarks && llvm::any_of(surplus, [](int64_t piece) { return piece != 0; }))
    trim(pieces, lengths.size(), "reduction_loops", kernel.getLoc());
  pieces.resize(lengths.size());

  DenseMap<Operation *, SmallVector<Attribute>> plans;
  for (auto [entry, piece] : llvm::zip(lengths, pieces)) {
    int64_t length = entry.first;
    if (piece == 0 && length > (ranked.contains(length) ? longestHeld / 2 : longestHeld))
      piece =
          defaultPiece(length, configFor(cast<hl::LoopOp>(entry.second.front()), config), kernel);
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
        emitWarning(op->getLoc()) << "the axis of " << length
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
