#include "dialects/hl/access.h"
#include "passes/analysis/facts.h"
#include "passes/gpu/clustering.h"
#include "passes/gpu/tile_order.h"
#include "passes/passes.h"

#include <mlir/IR/IRMapping.h>

namespace tilec {

#define GEN_PASS_DEF_LOWERLOOPS
#include "passes/passes.h.inc"

namespace {

/// Arithmetic on i64 scalars. Tile numbers are never negative, so division is unsigned.
struct IndexBuilder : ImplicitLocOpBuilder {
  explicit IndexBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value constant(int64_t value) { return hl::constantI64(*this, getLoc(), value); }
  Value add(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }
  Value sub(Value a, Value b) { return createOrFold<arith::SubIOp>(a, b); }
  Value mul(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
  Value min(Value a, Value b) { return createOrFold<arith::MinSIOp>(a, b); }
  /// Quotient and remainder. A divisor of 0 means an empty grid, but must not look undefined.
  std::pair<Value, Value> divide(Value a, Value b) {
    b = createOrFold<arith::MaxSIOp>(b, constant(1));
    return {createOrFold<arith::DivUIOp>(a, b), createOrFold<arith::RemUIOp>(a, b)};
  }
  /// A number that is below `count` already, in a form that shows it.
  Value below(Value number, Value count) {
    Value last = createOrFold<arith::MaxSIOp>(sub(count, constant(1)), constant(0));
    return createOrFold<arith::MinUIOp>(number, last);
  }
};

struct LowerLoops : impl::LowerLoopsBase<LowerLoops> {
  void runOnKernel() override;
};

} // namespace

/// Remarks on what the entry of the config's per-range lists asks of a loop that there will not be.
static void remarkIfAsked(hl::LoopOp loop, size_t range, bool isGrid, StringRef why) {
  auto configs = loop->getAttrOfType<ArrayAttr>(hl::loopConfigsKey);
  auto config = configs ? cast<hl::LoopConfigAttr>(configs[range]) : nullptr;
  auto isTrue = [](BoolAttr flag) { return flag && flag.getValue(); };
  if (config && (isTrue(config.getWarpSpecialize()) || isTrue(config.getMultiBuffer()) ||
                 (isGrid && config.getUnroll() > 1)))
    emitRemark(loop.getLoc()) << "this loop's entries of the range_ lists have no effect: " << why;
}

/// Gives a new `scf.for` its entry of the config's per-range lists.
static void inheritConfig(hl::LoopOp from, size_t range, scf::ForOp to) {
  if (auto configs = from->getAttrOfType<ArrayAttr>(hl::loopConfigsKey))
    hl::setConfig(to, cast<hl::LoopConfigAttr>(configs[range]));
}

/// Moves a loop's body to the builder's position, and gives what it yielded.
static SmallVector<Value> inlineBody(OpBuilder &builder, hl::LoopOp loop, ValueRange arguments) {
  Block *body = loop.getBody();
  for (auto [argument, value] : llvm::zip_equal(body->getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  SmallVector<Value> yielded(body->getTerminator()->getOperands());
  body->getTerminator()->erase();
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(), body->getOperations());
  return yielded;
}

static SmallVector<Value> nest(IndexBuilder &b, hl::LoopOp loop, SmallVector<Value> ids,
                               ValueRange carried) {
  size_t axis = ids.size();
  if (axis == loop.getCounts().size()) {
    llvm::append_range(ids, carried);
    return inlineBody(b, loop, ids);
  }
  auto buildBody = [&](OpBuilder &, Location, Value id, ValueRange arguments) {
    ids.push_back(id);
    scf::YieldOp::create(b, nest(b, loop, ids, arguments));
  };
  Value zero = b.constant(0), one = b.constant(1);
  auto lowered = scf::ForOp::create(b, zero, loop.getCounts()[axis], one, carried, buildBody);
  inheritConfig(loop, axis, lowered);
  if (Facts().maxIterations(lowered) < 2)
    remarkIfAsked(loop, axis, /*isGrid=*/false, "it has one iteration");
  return lowered.getResults();
}

/// `hl` stores a condition as an untuned loop whose count is 0 or 1.
static bool isCondition(hl::LoopOp loop) {
  return loop.getUntuned() && loop.getCounts().size() == 1 &&
         loop.getOps<hl::ContinueIfOp>().empty() && Facts().max(loop.getCounts()[0]) <= 1;
}

static void lowerCondition(hl::LoopOp loop) {
  IndexBuilder b(loop);
  Value count = loop.getCounts()[0];
  auto widened = count.getDefiningOp<arith::ExtUIOp>();
  Value holds = widened && widened.getIn().getType().isInteger(1)
                    ? widened.getIn()
                    : arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, count, b.constant(0));
  SmallVector<Value> arguments{b.constant(0)};
  llvm::append_range(arguments, loop.getInits());
  auto branch = scf::IfOp::create(b, loop.getResultTypes(), holds, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(b, inlineBody(b, loop, arguments));
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, loop.getInits());
  loop.replaceAllUsesWith(branch.getResults());
  loop.erase();
}

/// Upstream takes a loop with constant bounds to run, so a while loop that will not gets none.
static void countNoIterationsIfFalse(IndexBuilder &b, hl::LoopOp loop) {
  for (auto op : loop.getOps<hl::ContinueIfOp>()) {
    Value first = op.getCondition();
    for (auto [carried, init] : llvm::zip(loop.getCarried(), loop.getInits()))
      if (carried == op.getCondition())
        first = init;
    OpOperand &count = loop.getCountsMutable()[0];
    count.set(arith::SelectOp::create(b, first, count.get(), b.constant(0)));
  }
}

/// The tile numbers for position `flat` in a walk whose first axis varies fastest. With a
/// `grouping`, the first two axes are walked in bands that many tiles wide.
static SmallVector<Value> unflatten(IndexBuilder &b, Value flat, ArrayRef<Value> counts,
                                    int64_t grouping) {
  if (counts.size() < 2)
    return llvm::map_to_vector(counts, [&](Value count) { return b.below(flat, count); });
  if (grouping <= 1) {
    auto [rest, id] = b.divide(flat, counts[0]);
    SmallVector<Value> ids{id};
    ids.append(unflatten(b, rest, counts.drop_front(), 1));
    return ids;
  }
  SmallVector<Value> planes{b.mul(counts[0], counts[1])};
  llvm::append_range(planes, counts.drop_front(2));
  SmallVector<Value> ids = unflatten(b, flat, planes, 1);
  Value width = b.constant(grouping);
  auto [band, inBand] = b.divide(ids[0], b.mul(width, counts[1]));
  Value first = b.mul(band, width);
  auto [second, offset] = b.divide(inBand, b.min(b.sub(counts[0], first), width));
  ids[0] = b.below(b.add(first, offset), counts[0]);
  ids.insert(ids.begin() + 1, b.below(second, counts[1]));
  return ids;
}

static bool fitsThreeAxes(ArrayRef<Value> counts) {
  constexpr int64_t mostAlongYAndZ = 65535;
  Facts facts;
  return counts.size() <= 3 && llvm::all_of(counts.drop_front(), [&](Value count) {
           return facts.max(count) <= mostAlongYAndZ;
         });
}

/// Opens the loop in which a persistent CTA takes its tiles, and gives the tile's position.
static Value openTileLoop(IndexBuilder &b, hl::LoopOp loop, Value first, Value end, Value step) {
  auto tiles = scf::ForOp::create(b, first, end, step);
  inheritConfig(loop, 0, tiles);
  tiles->setAttr(hl::independentKey, b.getUnitAttr());
  b.setInsertionPointToStart(tiles.getBody());
  return tiles.getInductionVar();
}

/// The CTAs take two neighbouring tiles each, round after round. If what is left for the last round
/// is at most a tile for each, they take one.
static Value openLoopOverPairs(IndexBuilder &b, hl::LoopOp loop, Value cta, Value ctas,
                               Value total) {
  Value zero = b.constant(0), one = b.constant(1), two = b.constant(2);
  auto select = [&](arith::CmpIPredicate predicate, Value left, Value right, Value yes, Value no) {
    return arith::SelectOp::create(b, arith::CmpIOp::create(b, predicate, left, right), yes, no);
  };
  auto [rounds, left] = b.divide(total, b.mul(ctas, two));
  Value lastShare = select(arith::CmpIPredicate::sgt, left, ctas, two, one);
  Value own = b.min(b.sub(left, b.min(left, b.mul(cta, lastShare))), lastShare);
  auto [round, second] =
      b.divide(openTileLoop(b, loop, zero, b.add(b.mul(rounds, two), own), one), two);
  Value share = select(arith::CmpIPredicate::slt, round, rounds, two, lastShare);
  return b.add(b.add(b.mul(b.mul(round, ctas), two), b.mul(cta, share)), second);
}

/// A persistent CTA takes one run of tiles if `blocked`, and else tiles, or pairs, a grid's size
/// apart.
static Value openPersistentLoop(IndexBuilder &b, hl::LoopOp loop, Value cta, Value ctas,
                                Value total, bool blocked, bool paired) {
  if (!blocked)
    return paired ? openLoopOverPairs(b, loop, cta, ctas, total)
                  : openTileLoop(b, loop, cta, total, ctas);
  Value share = b.divide(b.add(total, b.sub(ctas, b.constant(1))), ctas).first;
  Value first = b.min(b.mul(cta, share), total), end = b.min(b.add(first, share), total);
  return openTileLoop(b, loop, first, end, b.constant(1));
}

/// The tile that comes at `place` along an axis whose tiles differ in length. The longest go first,
/// so that short ones fill the end. A persistent CTA cannot adapt to what the others have done, so
/// there each is `paired` with the shortest that is left, and all pairs are as long.
static Value orderByLength(IndexBuilder &b, Value place, Value count, double growth, bool paired) {
  Value isFromEnd = arith::ConstantIntOp::create(b, growth > 0 ? -1 : 0, 1);
  if (paired) {
    auto [pair, second] = b.divide(place, b.constant(2));
    isFromEnd = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, second, b.constant(growth < 0));
    place = pair;
  }
  Value mirrored = b.sub(b.sub(count, b.constant(1)), place);
  return b.below(b.createOrFold<arith::SelectOp>(isFromEnd, mirrored, place), count);
}

/// The CTA's own tile along the axis of its cluster, which is at `place` there.
static Value tileInCluster(IndexBuilder &b, hl::LoopOp loop, const Clustering &clustering,
                           Value place) {
  Value count = loop.getCounts()[clustering.axis];
  Value id = b.add(b.mul(place, b.constant(clustering.ctas)), hlgpu::ClusterRankOp::create(b));
  if (clustering.isRagged)
    writeOnlyIf(loop, arith::CmpIOp::create(b, arith::CmpIPredicate::slt, id, count));
  // A spare CTA repeats the last tile.
  return b.below(id, count);
}

/// Tiles that wait for earlier ones must start in the order of the source, whatever the config
/// asks.
static hl::LaunchConfigAttr inSourceOrder(hl::LoopOp loop) {
  hl::LaunchConfigAttr asked = hl::launchConfigOf(loop);
  auto order = DenseI64ArrayAttr::get(
      loop.getContext(),
      llvm::to_vector(llvm::reverse(llvm::seq<int64_t>(loop.getCounts().size()))));
  if (asked.getPidType() != hl::PidType::Flat || asked.getL2Grouping() > 1 ||
      (asked.getOrder() && asked.getOrder() != order))
    emitRemark(loop.getLoc()) << "pid_type, loop_orders and l2_groupings have no effect: the tiles "
                                 "of a launch that waits start in order";
  return hl::LaunchConfigAttr::get(loop.getContext(), asked.getWarps(), asked.getMaxRegisters(),
                                   asked.getOccupancy(), hl::PidType::Flat, asked.getSmMultiplier(),
                                   order, /*l2_grouping=*/1, asked.getCtas(),
                                   asked.getClusterReductions());
}

/// Declares a scratch for a launch's tickets, and gives its name.
static StringAttr addTicketCounter(IndexBuilder &b, hl::KernelOp kernel) {
  std::string name = "tickets";
  while (llvm::any_of(*kernel.getBody(),
                      [&](Operation &op) { return op.getAttr("name") == b.getStringAttr(name); }))
    name += "_";
  auto type = hl::TensorType::get(b.getContext(), b.getI32Type(), /*rank=*/1);
  return hl::TensorOp::create(b, type, hl::Role::Scratch, name, b.constant(1), ValueRange(),
                              /*zeroed=*/true, false, false, false)
      .getNameAttr();
}

// A cluster takes the place of a CTA in the walk, and its tiles that of a tile.
static void lowerGrid(hl::LoopOp loop, const std::string &entry) {
  using hl::PidType;
  IndexBuilder b(loop);
  bool waits = hl::waitsForTiles(loop);
  hl::LaunchConfigAttr config = waits ? inSourceOrder(loop) : hl::launchConfigOf(loop);
  auto order = llvm::to_vector(llvm::seq<int64_t>(loop.getCounts().size()));
  if (DenseI64ArrayAttr given = config.getOrder())
    order = llvm::to_vector(given.asArrayRef());
  const Clustering clustering = Clustering::of(loop);
  Value cluster = b.constant(clustering.ctas);
  auto counts = llvm::map_to_vector(order, [&](int64_t axis) {
    Value count = loop.getCounts()[axis];
    return axis == clustering.axis ? b.createOrFold<arith::CeilDivSIOp>(count, cluster) : count;
  });
  int64_t grouping = config.getL2Grouping();
  if (!order.empty() && order[0] == clustering.axis)
    grouping = llvm::divideCeil(grouping, clustering.ctas);
  PidType pidType = config.getPidType();
  if (pidType == PidType::Xyz && (grouping > 1 || clustering.ctas > 1 || !fitsThreeAxes(counts))) {
    emitRemark(loop.getLoc())
        << "pid_type is flat, not xyz, which needs no l2_groupings or num_ctas and at most "
           "three axes, the later two known to have under 65,536 tiles";
    pidType = PidType::Flat;
  }
  bool persistent =
      pidType == PidType::PersistentBlocked || pidType == PidType::PersistentInterleaved;
  if (persistent && !clustering.divided.empty()) {
    emitRemark(loop.getLoc()) << "pid_type is flat: a cluster that reduces takes only one tile";
    persistent = false;
  }
  if (!persistent)
    remarkIfAsked(loop, 0, /*isGrid=*/true, "pid_type is not persistent");
  if (!persistent && config.getSmMultiplier() > 1)
    emitRemark(loop.getLoc()) << "num_sm_multiplier has no effect: pid_type is not persistent";

  Value total = b.constant(1);
  for (Value count : counts)
    total = b.mul(total, count);
  SmallVector<Value> grid{total};
  if (pidType == PidType::Xyz)
    grid = counts;
  if (persistent) {
    Value resident = b.createOrFold<arith::CeilDivSIOp>(hlgpu::SmCountOp::create(b), cluster);
    grid[0] = b.min(total, b.mul(resident, b.constant(config.getSmMultiplier())));
  }
  if (clustering.ctas > 1)
    grid[0] = b.mul(grid[0], cluster);
  grid.resize(3, b.constant(1));
  StringAttr tickets = waits ? addTicketCounter(b, loop->getParentOfType<hl::KernelOp>()) : nullptr;
  auto launch = hlgpu::LaunchOp::create(b, entry, grid, config.getWarps(), nullptr, nullptr,
                                        config.getOccupancy(), /*tensor_columns=*/0, nullptr,
                                        /*overlaps=*/false, clustering.ctas, tickets);
  launch.setMaxRegisters(config.getMaxRegisters());
  Block *body = b.createBlock(&launch.getRegion(), {}, ValueRange(grid).getTypes(),
                              SmallVector<Location>(3, loop.getLoc()));
  b.createBlock(
      &hlgpu::RoleOp::create(b, "compute", config.getWarps(), nullptr, nullptr).getRegion());

  SmallVector<Value> ordered(body->getArguments());
  bool paired = persistent && grouping == 1 && growthOfWork(loop, order[0]) != 0;
  auto inClusters = [&](Value ctas) { return b.createOrFold<arith::DivUIOp>(ctas, cluster); };
  ordered[0] = inClusters(ordered[0]);
  if (persistent)
    ordered[0] = openPersistentLoop(b, loop, ordered[0], inClusters(hlgpu::GridSizeOp::create(b)),
                                    total, pidType == PidType::PersistentBlocked, paired);
  if (pidType != PidType::Xyz)
    ordered = unflatten(b, ordered[0], counts, grouping);
  SmallVector<Value> ids(order.size());
  for (auto [axis, id, count] : llvm::zip(order, ordered, counts)) {
    double growth = waits ? 0 : growthOfWork(loop, axis);
    bool isPaired = paired && axis == order[0];
    ids[axis] = growth > 0 || isPaired ? orderByLength(b, id, count, growth, isPaired) : id;
    if (axis == clustering.axis)
      ids[axis] = tileInCluster(b, loop, clustering, ids[axis]);
  }
  if (!clustering.divided.empty())
    clustering.divide(loop, hlgpu::ClusterRankOp::create(b));
  inlineBody(b, loop, ids);
  loop.erase();
}

/// Copies into `launch` the top-level ops that involve tiles, which only a CTA can hold.
static void sinkTiles(hlgpu::LaunchOp launch) {
  auto builder = OpBuilder::atBlockBegin(launch.getMainRole().getBody());
  IRMapping copies;
  for (Operation &op : llvm::make_range(launch->getBlock()->begin(), launch->getIterator()))
    if (llvm::any_of(op.getResults(), hl::isTile) ||
        llvm::any_of(op.getOperands(), [&](Value operand) { return copies.contains(operand); }))
      builder.clone(op, copies);
  for (auto [original, copy] : copies.getValueMap())
    Value(original).replaceUsesWithIf(
        copy, [&](OpOperand &use) { return launch->isAncestor(use.getOwner()); });
}

void LowerLoops::runOnKernel() {
  hl::KernelOp kernel = getOperation();
  int launches = 0;
  kernel.walk([&](Operation *op) {
    if (isa<hl::SampleOp, hl::RequireOp>(op))
      return op->erase();
    auto loop = dyn_cast<hl::LoopOp>(op);
    if (loop && loop.isGrid()) {
      lowerGrid(loop, (kernel.getName() + "_" + Twine(launches++)).str());
    } else if (loop && isCondition(loop)) {
      lowerCondition(loop);
    } else if (loop) {
      IndexBuilder builder(loop);
      countNoIterationsIfFalse(builder, loop);
      loop.replaceAllUsesWith(nest(builder, loop, {}, loop.getInits()));
      loop.erase();
    }
  });
  llvm::for_each(kernel.getOps<hlgpu::LaunchOp>(), sinkTiles);
  eraseDeadOps(kernel);
}

} // namespace tilec
