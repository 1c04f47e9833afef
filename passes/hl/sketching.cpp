#include "passes/hl/sketching.h"

#include "dialects/hl/access.h"
#include "dialects/hl/config.h"
#include "dialects/hl/search.h"
#include "dialects/hl/signature.h"
#include "dialects/hl/transposes.h"
#include "passes/hl/binding.h"
#include "passes/hl/likely_values.h"
#include "passes/hl/op_costs.h"

#include <mlir/IR/Dominance.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/CSE.h>

#include <set>

namespace tilec {

namespace {

/// What a value depends on.
struct Origin {
  void add(const Origin &other) {
    axes |= other.axes;
    deepestCarrier = std::max(deepestCarrier, other.deepestCarrier);
    isFromData |= other.isFromData;
  }

  /// A bit for each axis of the grid.
  uint64_t axes = 0;
  /// How deeply the innermost loop is nested whose carried values or dots it depends on.
  int deepestCarrier = -1;
  bool isFromData = false;
  /// The longest chain of loads that leads to it within its own block.
  int indirections = 0;
};

/// Sketches the launches of one form of a kernel, rolled or not.
class Sketcher {
public:
  Sketcher(hl::KernelOp kernel, model::Sketch &sketch);

  void addBlocksAndTensors();
  /// The CTAs of a cluster share out each axis that is `divided` long.
  model::Body bodyOf(hl::LoopOp grid, int64_t divided = 0);
  bool isJagged(hl::LoopOp grid);
  bool sharesLoads(hl::LoopOp grid);

private:
  model::ExtentId extentOf(ArrayRef<hl::Axis> axes);
  model::ExtentId extentOf(Value tile) { return extentOf(hl::axesOf(tile.getType())); }
  Origin originOf(ValueRange values, Block *block);
  void addLoop(hl::LoopOp op, int parent, int depth, model::Body &body);
  void addWork(Operation *op, int depth, model::Loop &loop);
  model::Access accessOf(hl::Access access, int depth);
  model::Dot dotOf(hl::DotOp dot);
  std::vector<model::LiveTiles> peaksOf(hl::LoopOp grid);

  hl::KernelOp kernel;
  model::Sketch &sketch;
  LikelyValues likely;
  OpCosts costs;
  SmallVector<hl::TensorOp> tensors;
  DenseMap<Value, Origin> origins;
  int64_t divided = 0;
};

} // namespace

Sketcher::Sketcher(hl::KernelOp kernel, model::Sketch &sketch)
    : kernel(kernel), sketch(sketch), likely(kernel), costs(kernel),
      tensors(kernel.getOps<hl::TensorOp>()) {
  kernel.walk(
      [&](hl::BlockOp op) { likely.name(op, sketch.names[sketch.firstBlock() + op.getIndex()]); });
  for (auto [index, op] : llvm::enumerate(kernel.getOps<hl::TunableOp>()))
    likely.name(op, sketch.names[sketch.firstTunable() + index]);
}

void Sketcher::addBlocksAndTensors() {
  kernel.walk([&](hl::BlockOp op) {
    model::Block &block = sketch.blocks[op.getIndex()];
    block.length = likely.of(op.getLength());
    if (op.getLeast()) {
      block.least = *op.getLeast();
      block.most = *getConstantIntValue(op.getLength());
    }
  });
  for (hl::TensorOp tensor : tensors) {
    Expression elements = Expression::constant(1);
    for (Value size : tensor.getSizes())
      elements =
          Expression::operation("*", {elements, likely.of(size).value_or(Expression::constant(1))});
    sketch.tensorElements.push_back(elements);
  }
}

model::ExtentId Sketcher::extentOf(ArrayRef<hl::Axis> axes) {
  model::Extent extent;
  for (hl::Axis axis : axes) {
    if (axis.isTuned())
      extent.blocks.push_back(axis.block);
    else
      extent.fixed *= axis.size;
    extent.isDivided |= axis.size == divided;
  }
  llvm::sort(extent.blocks);
  size_t place = llvm::find(sketch.extents, extent) - sketch.extents.begin();
  if (place == sketch.extents.size())
    sketch.extents.push_back(extent);
  return place;
}

Origin Sketcher::originOf(ValueRange values, Block *block) {
  Origin origin;
  for (Value value : values) {
    Origin each = origins.lookup(value);
    origin.add(each);
    if (value.getParentBlock() == block)
      origin.indirections = std::max(origin.indirections, each.indirections);
  }
  return origin;
}

model::Access Sketcher::accessOf(hl::Access access, int depth) {
  SmallVector<Value> address(access.getOffsets());
  address.push_back(access.getTensor());
  auto indexed = dyn_cast<hl::Indexed>(*access);
  if (indexed)
    llvm::append_range(address, indexed.getIndices());
  Origin origin = originOf(address, access->getBlock());

  SmallVector<hl::Axis> axes = hl::axesOf(access.getTileType());
  bool writes = hl::writes(access);
  return {.tensor = static_cast<int>(llvm::find(tensors, hl::argumentOf(access.getTensor())) -
                                     tensors.begin()),
          .tile = extentOf(axes),
          .run = extentOf(ArrayRef(axes).take_back(hl::isContiguous(access))),
          .elementBytes = hl::elementBytes(access.getTileType().getElementType()),
          .writes = writes,
          .isAtomic = isa<hl::AtomicOp>(*access),
          .isIndexed = indexed && !indexed.getIndices().empty(),
          .isOperand = !writes && isLoadedOperand(access->getResult(0)),
          .isPrefetchable = !writes && origin.deepestCarrier < depth &&
                            !hl::isStoredIn(access->getParentOp(), access.getTensor()),
          .indirections = origin.indirections,
          .axes = origin.axes};
}

/// Whether the value only goes on being summed, by dots, into the loop's next iteration.
static bool onlyAccumulates(Value value) {
  if (!value.hasOneUse())
    return false;
  OpOperand &use = *value.use_begin();
  if (auto dot = dyn_cast<hl::DotOp>(use.getOwner()))
    return use.getOperandNumber() == 2 && onlyAccumulates(dot);
  return isa<hl::YieldOp>(use.getOwner());
}

model::Dot Sketcher::dotOf(hl::DotOp dot) {
  Type operand = dot.getLhs().getType().getElementType();
  hl::Precision precision = dot.getPrecision().value_or(hl::Precision::Tf32x3);
  bool isWide = operand.isF32();
  int bits = 8 * hl::elementBytes(operand);
  if (operand.isF64() || (isWide && precision == hl::Precision::Ieee))
    bits = 0;
  else if (isWide && precision == hl::Precision::Bf16x3)
    bits = 16;
  SmallVector<hl::Axis> result = hl::axesOf(dot.getType());
  return {.batch = extentOf(ArrayRef(result).drop_back(2)),
          .rows = extentOf(result.end()[-2]),
          .columns = extentOf(result.back()),
          .depth = extentOf(hl::axesOf(dot.getLhs().getType()).back()),
          .bits = bits,
          .products = isWide && bits && precision != hl::Precision::Tf32 ? 3 : 1,
          .isWide = isWide,
          .isScaled = dot.isScaled(),
          .isFp8 = hl::isFp8(operand),
          .isLhsLoaded = isLoadedOperand(dot.getLhs()),
          .isRhsLoaded = isLoadedOperand(dot.getRhs()),
          .accumulates = onlyAccumulates(dot) && (isa<BlockArgument>(dot.getAcc()) ||
                                                  dot.getAcc().getDefiningOp<hl::DotOp>())};
}

void Sketcher::addWork(Operation *op, int depth, model::Loop &loop) {
  using Kind = model::Exchange::Kind;
  auto addExchange = [&](Kind kind, Value source, size_t axis, Value result) {
    SmallVector<hl::Axis> axes = hl::axesOf(source.getType());
    if (axes.empty() || axes[axis].isUnit())
      return;
    loop.exchanges.push_back({kind, extentOf(axes), extentOf(axes[axis]),
                              extentOf(hl::axesOf(result.getType())[axis]),
                              extentOf(ArrayRef(axes).drop_front(axis + 1))});
  };
  if (auto access = dyn_cast<hl::Access>(op)) {
    loop.accesses.push_back(accessOf(access, depth));
  } else if (auto dot = dyn_cast<hl::DotOp>(op)) {
    loop.dots.push_back(dotOf(dot));
  } else if (auto reduce = dyn_cast<hl::ReduceOp>(op)) {
    addExchange(Kind::Reduction, reduce.getSource(), reduce.getAxis(), reduce.getSource());
  } else if (auto fold = dyn_cast<hl::FoldOp>(op)) {
    for (Value source : fold.getSources())
      addExchange(Kind::Reduction, source, fold.getAxis(), source);
  } else if (auto scan = dyn_cast<hl::ScanOp>(op)) {
    for (Value source : scan.getSources())
      addExchange(Kind::Scan, source, scan.getAxis(), source);
  } else if (auto sort = dyn_cast<hl::SortOp>(op)) {
    addExchange(Kind::Sort, sort.getSource(), sort.getAxis(), sort.getValues());
  } else if (hl::isPointwise(op) && op->getNumResults() && hl::isTile(op->getResult(0))) {
    model::ExtentId tile = extentOf(op->getResult(0));
    auto same = std::ranges::find(loop.arithmetic, tile, &model::Arithmetic::tile);
    model::Arithmetic &sum =
        same != loop.arithmetic.end() ? *same : loop.arithmetic.emplace_back(tile);
    sum.instructions += costs.instructions(op);
    sum.specialFunctions += OpCosts::specialFunctions(op);
  }
}

/// Whether the loop does nothing with a carried tile but add to it, or take maxima or minima.
static bool isReduction(BlockArgument carried) {
  for (Value value = carried; hl::isTile(value) && value.hasOneUse();) {
    OpOperand &use = *value.use_begin();
    if (isa<hl::YieldOp>(use.getOwner()))
      return value != carried;
    if (!isa<arith::AddFOp, arith::AddIOp, arith::MaximumFOp, arith::MinimumFOp>(use.getOwner()) &&
        (!isa<hl::DotOp>(use.getOwner()) || use.getOperandNumber() != 2))
      return false;
    value = use.getOwner()->getResult(0);
  }
  return false;
}

void Sketcher::addLoop(hl::LoopOp op, int parent, int depth, model::Body &body) {
  bool isWhile = !op.getOps<hl::ContinueIfOp>().empty();
  model::Loop loop{.parent = parent, .firstId = static_cast<int>(sketch.names.size())};
  // Of the loops that rolling makes, only those of a top-k are prefetched.
  loop.canPrefetch = !isWhile && (!op.getUntuned() || hl::contains<hl::SortOp>(op->getParentOp()));
  loop.isDivisible = parent == 0 && !isWhile && !op.getUntuned() && op.getNumResults() &&
                     op.getCounts().size() == 1 && llvm::all_of(op.getCarried(), isReduction) &&
                     !hl::contains<hl::Access>(op, hl::writes);
  for (auto [axis, count, id] : llvm::enumerate(op.getCounts(), op.getIds())) {
    loop.counts.push_back(likely.countOf(count, op));
    likely.name(id, sketch.names.emplace_back("id." + std::to_string(sketch.names.size())));
    origins[id].axes = op.isGrid() ? uint64_t{1} << std::min<size_t>(axis, 63) : 0;
  }
  for (auto [carried, init] : llvm::zip(op.getCarried(), op.getInits())) {
    Origin origin = originOf(init, nullptr);
    origin.deepestCarrier = depth;
    origins[carried] = origin;
    loop.carried.push_back(extentOf(carried));
  }

  int place = body.loops.size();
  body.loops.emplace_back();
  for (Operation &nested : *op.getBody()) {
    if (auto inner = dyn_cast<hl::LoopOp>(nested))
      addLoop(inner, place, depth + 1, body);
    else
      addWork(&nested, depth, loop);
    Origin origin = originOf(nested.getOperands(), op.getBody());
    if (auto inner = dyn_cast<hl::LoopOp>(nested))
      origin.add(originOf(inner.getBody()->getTerminator()->getOperands(), nullptr));
    if (isa<hl::DotOp>(nested))
      origin.deepestCarrier = depth;
    if (isa<hl::Access>(nested)) {
      origin.isFromData = true;
      ++origin.indirections;
    }
    for (Value result : nested.getResults())
      origins[result] = origin;
  }
  body.loops[place] = std::move(loop);
}

std::vector<model::LiveTiles> Sketcher::peaksOf(hl::LoopOp grid) {
  std::set<model::LiveTiles> distinct;
  for (const SmallVector<Value> &live : costs.liveSets(grid)) {
    std::map<model::ExtentId, double> registers;
    for (Value tile : live)
      if (!isLoadedOperand(tile))
        registers[extentOf(tile)] += hl::elementBytes(getElementTypeOrSelf(tile)) / 4.0;
    distinct.emplace(registers.begin(), registers.end());
  }
  auto isWithin = [](const model::LiveTiles &small, const model::LiveTiles &large) {
    return &small != &large && llvm::all_of(small, [&](auto tile) {
      return llvm::any_of(large, [&](auto other) {
        return other.first == tile.first && other.second >= tile.second;
      });
    });
  };
  std::vector<model::LiveTiles> peaks;
  for (const model::LiveTiles &each : distinct)
    if (llvm::none_of(distinct, [&](const auto &other) { return isWithin(each, other); }))
      peaks.push_back(each);
  return peaks;
}

model::Body Sketcher::bodyOf(hl::LoopOp grid, int64_t dividedLength) {
  divided = dividedLength;
  model::Body body;
  addLoop(grid, -1, 0, body);
  body.peaks = peaksOf(grid);
  return body;
}

bool Sketcher::isJagged(hl::LoopOp grid) {
  return hl::contains<hl::LoopOp>(
      grid, [&](hl::LoopOp loop) { return originOf(loop.getCounts(), nullptr).isFromData; });
}

bool Sketcher::sharesLoads(hl::LoopOp grid) {
  uint64_t all = llvm::maskTrailingOnes<uint64_t>(std::min<size_t>(grid.getCounts().size(), 64));
  return hl::contains<hl::LoadOp>(grid, [&](hl::LoadOp load) {
    Origin origin = originOf(load.getOffsets(), nullptr);
    for (Operation *loop = load->getParentOp(); loop != grid; loop = loop->getParentOp())
      origin.add(originOf(cast<hl::LoopOp>(loop).getCounts(), nullptr));
    return load->getParentOp() != grid && isLoadedOperand(load) && origin.axes != all &&
           !load.getTensor().getDefiningOp<hl::NarrowOp>();
  });
}

/// Makes those of the pipeline's later rewrites that change which tiles are live.
static void simplify(hl::KernelOp kernel) {
  PatternRewriter rewriter(kernel.getContext());
  kernel.walk([&](hl::ReduceOp reduce) {
    rewriter.setInsertionPoint(reduce);
    std::ignore = hl::ReduceOp::canonicalize(reduce, rewriter);
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

static model::Sketch declarationsOf(hl::KernelOp kernel) {
  model::Sketch sketch{hl::signatureOf(kernel)};
  kernel.walk([&](hl::BlockOp op) {
    sketch.blocks.resize(std::max<size_t>(sketch.blocks.size(), op.getIndex() + 1));
  });
  for (auto op : kernel.getOps<hl::TunableOp>())
    sketch.tunables.push_back({op.getName().str(), op.getTraced()
                                                       ? std::vector<int64_t>(1, *op.getTraced())
                                                       : op.getChoices().vec()});
  for (const Size &size : sketch.signature.sizes)
    sketch.names.push_back(size.name);
  while (std::ssize(sketch.names) < sketch.firstId())
    sketch.names.push_back("key." + std::to_string(sketch.names.size()));
  return sketch;
}

/// The blocks of a launch's tiles and loops.
static std::vector<int> blocksOf(hl::LoopOp grid, const model::Sketch &sketch,
                                 const model::Body &body) {
  std::set<std::string> read;
  for (const model::Loop &loop : body.loops)
    for (const Expression &count : loop.counts)
      count.collectSizes(read);
  std::set<int> blocks;
  for (int block : llvm::seq<int>(sketch.blocks.size()))
    if (read.contains(sketch.names[sketch.firstBlock() + block]))
      blocks.insert(block);
  grid.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      for (hl::Axis axis : hl::axesOf(type))
        if (axis.isTuned())
          blocks.insert(axis.block);
  });
  return {blocks.begin(), blocks.end()};
}

/// A smaller tile would be padded to an `mma.sync` of 16 x 8 x 16, which costs more than a mask.
/// No matrix instruction, and no box of TMA, is longer than 256.
static void suitMatrixInstructions(const model::Body &body, model::Sketch &sketch) {
  for (const model::Loop &loop : body.loops) {
    for (const model::Dot &dot : loop.dots) {
      for (auto [extent, least] : {std::pair{dot.rows, 16}, {dot.columns, 8}, {dot.depth, 16}}) {
        const model::Extent &axis = sketch.extents[extent];
        if (!dot.bits || axis.blocks.size() != 1)
          continue;
        model::Block &block = sketch.blocks[axis.blocks[0]];
        block.least = std::clamp<int64_t>(least, block.least, block.most);
        block.most = std::clamp<int64_t>(256, block.least, block.most);
      }
    }
  }
}

model::Sketch sketchOf(hl::KernelOp kernel) {
  model::Sketch sketch = declarationsOf(kernel);
  OwningOpRef<hl::KernelOp> rolled = rolledCopy(kernel);
  simplify(*rolled);
  simplify(kernel);
  Sketcher sketcher(*rolled, sketch), unrolled(kernel, sketch);
  sketcher.addBlocksAndTensors();

  size_t orders = 0;
  for (auto [grid, original] :
       llvm::zip(rolled->getOps<hl::LoopOp>(), kernel.getOps<hl::LoopOp>())) {
    model::Launch launch{launchName(grid), sketcher.bodyOf(grid)};
    suitMatrixInstructions(launch.body, sketch);
    launch.blocks = blocksOf(grid, sketch, launch.body);
    launch.orderEntry = orders;
    grid.walk([&](hl::LoopOp loop) { orders += loop.getCounts().size() > 1; });
    launch.isOrdered = hl::hasOrderedAtomics(grid);
    launch.isInPlace = hl::contains<hl::Access>(grid, [&](hl::Access access) {
      return !access->use_empty() && hl::isStoredIn(grid, access.getTensor());
    });
    launch.isJagged = sketcher.isJagged(grid);
    launch.sharesLoads = sketcher.sharesLoads(grid);

    auto plan = original->getAttrOfType<ArrayAttr>(hl::rolledAxesKey);
    if (plan && plan.size() == 1 && !hl::contains<hl::SortOp>(grid) &&
        original.getOps<hl::LoopOp>().empty() && !grid.getOps<hl::LoopOp>().empty()) {
      int64_t length = cast<hl::RolledAxisAttr>(plan[0]).getLength();
      launch.held = unrolled.bodyOf(original, length);
      launch.leastHolders = llvm::divideCeil(length, longestHeld);
    }
    sketch.launches.push_back(std::move(launch));
  }
  return sketch;
}

} // namespace tilec
