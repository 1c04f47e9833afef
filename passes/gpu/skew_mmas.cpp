// In attention the softmax of an iteration needs its first MMA and feeds its last, so a warpgroup
// has no MMA to run meanwhile. Putting the last off by one iteration gives it one, as in
// FlashAttention-3:
//
//   start S(0); P = softmax(S(0))
//   for i from 1: start S(i); start O += P V(i - 1); P = softmax(S(i)); rescale O
//   O += P V(last)
//
// Every value is computed from the same operands as before, so no result changes.
#include "passes/analysis/facts.h"
#include "passes/analysis/resources.h"
#include "passes/gpu/mma_cycles.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"
#include "passes/reasons.h"

#include <mlir/Analysis/SliceAnalysis.h>
#include <mlir/Analysis/TopologicalSortUtils.h>
#include <mlir/IR/IRMapping.h>

namespace tilec {

#define GEN_PASS_DEF_SKEWMMAS
#include "passes/passes.h.inc"

namespace {

/// A loop whose last MMA is to run an iteration late.
struct Skew {
  /// Clones the delayed MMA, and gives its result.
  Value cloneDelayed(OpBuilder &b, Value left, Value acc);
  /// Clones an iteration with the MMA of the one before, if that left a `left` operand. It gives
  /// the values to carry, with the accumulator as its own MMA would take it, and then its left
  /// operand.
  SmallVector<Value> cloneIteration(OpBuilder &b, Value iteration, ValueRange carried, Value left);
  void apply();

  scf::ForOp loop;
  hlgpu::MmaOp before, delayed;
  /// The accumulator's place among the carried values.
  unsigned index;
  /// The ops that prepare the accumulator, which need the result of the iteration before.
  llvm::SetVector<Operation *> rescaling = {};
};

} // namespace

Value Skew::cloneDelayed(OpBuilder &b, Value left, Value acc) {
  IRMapping mapping;
  mapping.map(delayed.getLhs().front(), left);
  mapping.map(delayed.getAcc(), acc);
  b.clone(*delayed.getRhsSlot().getDefiningOp(), mapping);
  return b.clone(*delayed, mapping)->getResult(0);
}

SmallVector<Value> Skew::cloneIteration(OpBuilder &b, Value iteration, ValueRange carried,
                                        Value left) {
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  mapping.map(loop.getRegionIterArgs(), carried);
  // What waits for the delayed MMA goes last, and so does what overwrites that MMA's left operand.
  SmallVector<Operation *> last = llvm::to_vector(rescaling);
  if (Operation *cast = delayed.getLhs().front().getDefiningOp();
      cast && cast->getParentOp() == loop && cast->hasOneUse())
    last.push_back(cast);
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (&op == delayed || &op == delayed.getRhsSlot().getDefiningOp() ||
        llvm::is_contained(last, &op))
      continue;
    b.clone(op, mapping);
    if (&op == before && left)
      mapping.map(loop.getRegionIterArg(index), cloneDelayed(b, left, carried[index]));
  }
  for (Operation *op : last)
    b.clone(*op, mapping);
  SmallVector<Value> next(loop.getYieldedValues());
  next[index] = delayed.getAcc();
  next.push_back(delayed.getLhs().front());
  return llvm::map_to_vector(next, [&](Value value) { return mapping.lookupOrDefault(value); });
}

void Skew::apply() {
  giveReason(delayed, "it runs an iteration late, beside that iteration's arithmetic");
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  Value first = loop.getLowerBound(), end = loop.getUpperBound(), step = loop.getStep();
  Value runs = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, first, end);
  auto branch = scf::IfOp::create(b, loop.getResultTypes(), runs, /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(b, loop.getInitArgs());

  b.setInsertionPointToEnd(branch.thenBlock());
  SmallVector<Value> inits = cloneIteration(b, first, loop.getInitArgs(), nullptr);
  auto rest = scf::ForOp::create(
      b, b.createOrFold<arith::AddIOp>(first, step), end, step, inits,
      [&](OpBuilder &inner, Location loc, Value iteration, ValueRange carried) {
        scf::YieldOp::create(inner, loc,
                             cloneIteration(inner, iteration, carried.drop_back(), carried.back()));
      });
  rest->setAttrs(loop->getAttrDictionary());
  SmallVector<Value> results(rest.getResults().drop_back());
  results[index] = cloneDelayed(b, rest.getResults().back(), results[index]);
  scf::YieldOp::create(b, results);
  loop.replaceAllUsesWith(branch.getResults());
  loop.erase();
}

/// Whether the slot is one that a producer role fills, and that only this MMA uses. The queue needs
/// a second slot, since the loop is to pop the next iteration's other tiles before it releases
/// this.
static bool canPopLate(Value slot, scf::ForOp loop) {
  auto pop = slot ? slot.getDefiningOp<hlgpu::PopOp>() : nullptr;
  if (!pop || pop->getParentOp() != loop || !slot.hasOneUse())
    return false;
  hlgpu::AllocOp queue = hlgpu::allocOf(pop.getBuffer());
  return queue.getSlots() > 1 && queue.getProducerRole() != hlgpu::roleOf(loop);
}

static std::optional<Skew> findSkew(scf::ForOp loop) {
  auto mmas = llvm::filter_to_vector(loop.getOps<hlgpu::MmaOp>(), isWgmma);
  // The first iteration is repeated outside the loop, where nothing could run ahead.
  auto canPeel = [](Operation &op) {
    return !op.getNumRegions() && !isa<hlgpu::PushOp, hlgpu::CopyAsyncOp, hlgpu::AllocOp>(op);
  };
  if (mmas.size() < 2 || !hl::isTunedLoop(loop) || Facts().maxIterations(loop) < 3 ||
      !llvm::all_of(*loop.getBody(), canPeel))
    return std::nullopt;
  hlgpu::MmaOp delayed = mmas.back(), before = mmas.end()[-2];
  if (!delayed->hasOneUse() || !isa<scf::YieldOp>(*delayed->user_begin()) ||
      delayed.getLhs().size() > 1 || delayed.getLeft().isBuffer() ||
      !canPopLate(delayed.getRhsSlot(), loop) || !isWorthOverlapping(before, delayed))
    return std::nullopt;

  Skew skew{loop, before, delayed, delayed->use_begin()->getOperandNumber()};
  getForwardSlice(loop.getRegionIterArg(skew.index), &skew.rescaling,
                  {[&](Operation *op) { return op != delayed; }});
  skew.rescaling = topologicalSort(skew.rescaling);
  Value left = delayed.getLhs().front();
  // The left operand will be held all the while that both MMAs' results are.
  int64_t held =
      hlgpu::registersFor(before) + hlgpu::registersFor(delayed) + hlgpu::registersFor(left);
  if (!llvm::all_of(skew.rescaling, hl::isPointwise) ||
      skew.rescaling.contains(left.getDefiningOp()) ||
      std::max(peakRegisters(*loop.getBody()), held) > Budget(hlgpu::roleOf(loop)).tileRegisters())
    return std::nullopt;
  return skew;
}

namespace {
struct SkewMmas : impl::SkewMmasBase<SkewMmas> {
  void runOnKernel() override {
    getOperation().walk([](scf::ForOp loop) {
      if (std::optional<Skew> skew = findSkew(loop))
        skew->apply();
    });
  }
};
} // namespace

} // namespace tilec
