// Each condition for a mask to be all true is linear in the iteration, so together they hold on one
// interval. A loop becomes the iterations before that interval, a copy without the masks for those
// in it, and the iterations after it.
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/index_conditions.h"
#include "passes/analysis/tma.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

#include <mlir/IR/IRMapping.h>

namespace tilec {

#define GEN_PASS_DEF_SPLITLOOPS
#include "passes/passes.h.inc"

using arith::CmpIPredicate;

/// A shorter loop has too few iterations without a mask to pay for a copy of its body.
constexpr int64_t leastIterations = 3;
/// The masks that go from an iteration must cover this many elements, and one for every few bytes
/// that it accesses. Less work than that hides behind the accesses.
constexpr int64_t leastElements = 256, bytesPerElement = 8;

namespace {

/// That every element of a value is `constant`: an extent that is whole, or a decided condition.
struct Knowledge {
  int64_t constant;
  /// Whether it holds from the first iteration on, as far as it holds at all.
  bool holdsAtFirst;
};

/// What is known in the iterations where some conditions hold.
struct Plan {
  IndexConditions conditions;
  llvm::MapVector<Value, Knowledge> known;
};

class Planner {
public:
  Planner(scf::ForOp loop, Facts &facts) : loop(loop), facts(facts), finder(loop, facts) {}
  /// Empty if too little work would go.
  std::optional<Plan> run();

private:
  bool learn(Value value, int64_t constant, std::optional<IndexConditions> conditions);
  bool learn(Claim claim, int depth = 0);
  bool removes(hl::MaskOp mask);
  bool removes(arith::SelectOp select);

  scf::ForOp loop;
  Facts &facts;
  ConditionFinder finder;
  Plan plan;
};

/// Its ends are in order and within the loop's bounds, and are those very values if nothing moves
/// them.
struct Interval {
  Value first, last;
  /// Whether the iterations before it fail only the conditions that later iterations meet.
  bool isOnlyEarlyBefore;
};

/// Computes, before a loop, the interval of its iterations in which some conditions hold.
class IntervalBuilder {
public:
  IntervalBuilder(scf::ForOp loop, Facts &facts) : b(loop), loop(loop), facts(facts) {}
  Interval build(const IndexConditions &conditions);

private:
  Value copyOut(Value invariant);
  Value hoisted(Value scalar);
  Value evaluate(const Sum &sum, Value iteration);
  void demand(CmpIPredicate predicate, Value value, int64_t bound);
  void demandWithin(Value scalar, int64_t limit);

  TileBuilder b;
  scf::ForOp loop;
  Facts &facts;
  IRMapping copies;
  /// If this is false, the interval is empty. Null stands for true.
  Value isValid;
};

} // namespace

/// The least and the greatest value of `sum`, if it does not wrap.
static std::pair<__int128, __int128> rangeOf(const Sum &sum, Facts &facts) {
  __int128 least = static_cast<int64_t>(sum.constant), most = least;
  for (auto [value, bits] : sum.terms) {
    __int128 factor = static_cast<int64_t>(bits);
    least += factor * (factor > 0 ? facts.min(value) : facts.max(value));
    most += factor * (factor > 0 ? facts.max(value) : facts.min(value));
  }
  return {least, most};
}

static int64_t slopeOf(const Sum &sum, scf::ForOp loop) {
  return sum.terms.lookup(loop.getInductionVar());
}

/// Takes on the conditions for `value` to be `constant`, unless they are sure to leave no
/// iteration.
bool Planner::learn(Value value, int64_t constant, std::optional<IndexConditions> conditions) {
  if (!conditions)
    return false;
  IndexConditions all = plan.conditions;
  all.append(*conditions);
  for (const Sum &sum : conditions->sums) {
    for (Sum both : all.sums) {
      both.add(sum);
      if (rangeOf(both, facts).second < 0)
        return false;
    }
  }
  plan.conditions = all;
  auto rises = [&](const Sum &sum) { return slopeOf(sum, loop) > 0; };
  return plan.known.insert({value, {constant, llvm::none_of(conditions->sums, rises)}})
             .first->second.constant == constant;
}

/// The parts of a conjunction are learnt too, since some may hold where the whole does not.
bool Planner::learn(Claim claim, int depth) {
  if (!learn(claim.boolean, claim.truth, finder.conditionsFor(claim)))
    return false;
  if (depth < 4)
    for (Claim part : claim.simplified().conjuncts())
      learn(part, depth + 1);
  return true;
}

bool Planner::removes(hl::MaskOp mask) {
  auto axes = llvm::zip(mask.getExtents(), mask.getType().getShape());
  for (auto [extent, size] : axes)
    if (facts.max(extent) != size)
      return false;
  for (auto [extent, size] : axes)
    if (facts.min(extent) < size && !learn(extent, size, finder.conditionsFor(extent, size)))
      return false;
  return true;
}

/// How much `value` looks like what a mask puts in place of the elements that it hides.
static int fillerRank(Value value) {
  Value scalar = uniformValueOf(value);
  if (!scalar)
    return 0;
  // Of two constants, as in a bias of 0 or -inf, the filler is the one further from zero. But
  // beside a 1, as in a weight, it is the 0.
  auto constant = scalar.getDefiningOp<arith::ConstantFloatOp>();
  if (constant && constant.value().isExactlyValue(1))
    return 1;
  return constant && constant.value().isZero() ? 2 : 3;
}

bool Planner::removes(arith::SelectOp select) {
  bool truth = fillerRank(select.getFalseValue()) >= fillerRank(select.getTrueValue());
  return learn({select.getCondition(), truth});
}

std::optional<Plan> Planner::run() {
  int64_t bytes = 0, streamed = 0;
  for (auto access : loop.getOps<hl::Access>()) {
    bytes += hl::tileBytes(access.getTileType());
    streamed = std::max(streamed, access.getTileType().getNumElements());
  }
  // Without a dot, arithmetic on tiles no larger than those in memory waits for the memory.
  if (!loop.getOps<hl::DotOp>().empty())
    streamed = 0;
  auto isWork = [&](Value tile) {
    return hl::isTile(tile) && hl::tileTypeOf(tile).getNumElements() > streamed &&
           !finder.isInvariant(tile);
  };

  int64_t elements = 0;
  for (auto mask : loop.getOps<hl::MaskOp>())
    if (isWork(mask) && removes(mask))
      elements += mask.getType().getNumElements();
  for (auto select : loop.getOps<arith::SelectOp>())
    if (isWork(select) && hl::isTile(select.getCondition()) && removes(select))
      elements += hl::tileTypeOf(select).getNumElements();
  if (elements < std::max(leastElements, bytes / bytesPerElement))
    return std::nullopt;
  return plan;
}

Value IntervalBuilder::copyOut(Value invariant) {
  if (!loop.isDefinedOutsideOfLoop(invariant) && !copies.contains(invariant)) {
    for (Value operand : invariant.getDefiningOp()->getOperands())
      copyOut(operand);
    b.clone(*invariant.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(invariant);
}

/// An invariant of the loop, as an i64 that is computed before it.
Value IntervalBuilder::hoisted(Value scalar) {
  scalar = copyOut(scalar);
  return scalar.getType().isInteger(64) ? scalar : b.as<arith::ExtSIOp>(b.getI64Type(), scalar);
}

Value IntervalBuilder::evaluate(const Sum &sum, Value iteration) {
  Value total = b.i64(sum.constant);
  for (auto [value, factor] : sum.terms) {
    Value term = value == loop.getInductionVar() ? iteration : hoisted(value);
    total =
        b.createOrFold<arith::AddIOp>(b.createOrFold<arith::MulIOp>(term, b.i64(factor)), total);
  }
  return total;
}

void IntervalBuilder::demand(CmpIPredicate predicate, Value value, int64_t bound) {
  isValid = b.both(isValid, b.is(predicate, value, b.i64(bound)));
}

void IntervalBuilder::demandWithin(Value scalar, int64_t limit) {
  bool isIteration = scalar == loop.getInductionVar();
  if (facts.min(scalar) < -limit)
    demand(CmpIPredicate::sge, hoisted(isIteration ? loop.getLowerBound() : scalar), -limit);
  if (facts.max(scalar) > limit)
    demand(CmpIPredicate::sle, hoisted(isIteration ? loop.getUpperBound() : scalar), limit);
}

Interval IntervalBuilder::build(const IndexConditions &conditions) {
  Value begin = loop.getLowerBound(), end = loop.getUpperBound();
  auto mayFail = [&](const Sum &sum) { return rangeOf(sum, facts).first < 0; };
  for (auto [scalar, limit] : conditions.limits)
    demandWithin(scalar, limit);
  for (const Sum &sum : llvm::make_filter_range(conditions.safeguards, mayFail)) {
    Value worst = slopeOf(sum, loop) < 0 ? b.with<arith::SubIOp>(end, 1) : begin;
    demand(CmpIPredicate::sge, evaluate(sum, worst), 0);
  }

  Value first = begin, last;
  for (const Sum &sum : llvm::make_filter_range(conditions.sums, mayFail)) {
    Value atZero = evaluate(sum, b.i64(0));
    int64_t slope = slopeOf(sum, loop);
    if (slope == 0) {
      demand(CmpIPredicate::sge, atZero, 0);
      continue;
    }
    Value steps = b.createOrFold<arith::FloorDivSIOp>(atZero, b.i64(std::abs(slope)));
    if (slope > 0) {
      first = b.createOrFold<arith::MaxSIOp>(first, b.createOrFold<arith::SubIOp>(b.i64(0), steps));
    } else {
      Value past = b.with<arith::AddIOp>(steps, 1);
      last = last ? b.createOrFold<arith::MinSIOp>(last, past) : past;
    }
  }
  // The iterations of an empty interval go to a piece that is there anyway.
  bool failsInFirstPiece = isValid && !last && first != begin;
  if (failsInFirstPiece)
    first = b.where(isValid, first, end);
  else if (isValid)
    last = b.where(isValid, last ? last : end, begin);

  // Facts looks for the loop's own end on the left of minimums.
  last =
      last ? b.createOrFold<arith::MinSIOp>(end, b.createOrFold<arith::MaxSIOp>(last, begin)) : end;
  if (first != begin)
    first = b.createOrFold<arith::MinSIOp>(last, first);
  return {first, last, !failsInFirstPiece};
}

/// Puts `constant` in place of `value` in `loop`, and removes the masks that this decides.
static void substitute(scf::ForOp loop, Value value, int64_t constant) {
  for (auto select : loop.getOps<arith::SelectOp>())
    if (select.getCondition() == value)
      select.replaceAllUsesWith(constant ? select.getTrueValue() : select.getFalseValue());
  value.replaceUsesWithIf(TileBuilder(loop).filled(value.getType(), constant),
                          [&](OpOperand &use) { return loop->isProperAncestor(use.getOwner()); });
  for (auto mask : loop.getOps<hl::MaskOp>())
    if (SmallVector<OpFoldResult> folded; succeeded(mask->fold(folded)))
      mask.replaceAllUsesWith(mask.getValue());
}

static void split(scf::ForOp loop, const Plan &plan, Facts &facts) {
  Interval interval = IntervalBuilder(loop, facts).build(plan.conditions);
  OpBuilder builder(loop);
  ValueRange carried = loop.getInitArgs();
  auto addPiece = [&](Value from, Value to, function_ref<bool(Knowledge)> holds) {
    if (from == to || facts.min(from) >= facts.max(to))
      return;
    IRMapping copies;
    auto piece = cast<scf::ForOp>(builder.clone(*loop, copies));
    piece.setLowerBound(from);
    piece.setUpperBound(to);
    piece.getInitArgsMutable().assign(carried);
    carried = piece.getResults();
    for (auto [value, knowledge] : plan.known)
      if (holds(knowledge))
        substitute(piece, copies.lookupOrDefault(value), knowledge.constant);
  };
  addPiece(loop.getLowerBound(), interval.first, [&](Knowledge knowledge) {
    return interval.isOnlyEarlyBefore && knowledge.holdsAtFirst;
  });
  addPiece(interval.first, interval.last, [](Knowledge) { return true; });
  addPiece(interval.last, loop.getUpperBound(), [](Knowledge) { return false; });
  loop.replaceAllUsesWith(carried);
  loop.erase();
}

/// Each piece repeats the loop's code, and the time that ptxas takes grows with the square of that.
/// Attention's loop has each thread work on about 2,000 elements.
static bool isShort(scf::ForOp loop) {
  constexpr double mostElements = 8192;
  double elements = 0;
  loop.walk([&](Operation *op) {
    if (hl::isPointwise(op) && hl::isTile(op->getResult(0)))
      elements += hl::tileTypeOf(op->getResult(0)).getNumElements();
    // One `mma.sync` does 32 multiply-adds for each thread, and an f32 dot needs about four.
    if (auto dot = dyn_cast<hl::DotOp>(op)) {
      RankedTensorType lhs = dot.getLhs().getType();
      Type element = lhs.getElementType();
      bool isScalar =
          element.isF64() || (element.isF32() && dot.getPrecision() == hl::Precision::Ieee);
      elements += lhs.getNumElements() * hl::columnsOf(dot.getType()) /
                  (isScalar          ? 1.0
                   : element.isF32() ? 8.0
                                     : 32.0);
    }
  });
  for (Operation *op = loop; op; op = op->getParentOp())
    if (auto config = hl::configOf<hl::LoopConfigAttr>(op))
      elements *= config.getUnroll();
  return elements <= mostElements * hlgpu::roleOf(loop).getThreads();
}

static bool canSplit(scf::ForOp loop, const Target &target, Facts &facts) {
  if (!hl::isTunedLoop(loop) || hl::hasIndependentIterations(loop) || !isShort(loop) ||
      facts.maxIterations(loop) < leastIterations || !isOneInteger(loop.getStep()) ||
      facts.min(loop.getUpperBound()) < facts.max(loop.getLowerBound()))
    return false;
  return llvm::none_of(*loop.getBody(), [&](Operation &op) {
    // TMA stores to a tensor only from the launch's one access to it.
    if (auto store = dyn_cast<hl::StoreOp>(op))
      return hl::asksForTma(store).value_or(true) && !tmaObstacle(store, target, facts);
    // Pieces share the queues of their own loads, but not those of loads nested in them.
    return isa<scf::ForOp>(op) || (isa<scf::IfOp>(op) && hl::contains<hl::Access>(&op));
  });
}

namespace {
struct SplitLoops : impl::SplitLoopsBase<SplitLoops> {
  void runOnKernel() override {
    getOperation().walk([&](scf::ForOp loop) {
      Facts facts;
      if (!canSplit(loop, getTarget(), facts))
        return;
      if (std::optional<Plan> plan = Planner(loop, facts).run())
        split(loop, *plan, facts);
    });
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
