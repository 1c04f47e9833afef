#include "passes/gpu/divided_loops.h"

#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/tma.h"
#include "passes/tile_builder.h"

namespace tilec {

using hl::Combiner;

/// How an op combines this operand with others, if that is all that it does with it.
static std::optional<Combiner> combinerOf(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<arith::AddFOp, arith::AddIOp>(op) ||
      (isa<hl::DotOp, math::FmaOp>(op) && use.getOperandNumber() == 2))
    return Combiner::Sum;
  if (isa<arith::MaximumFOp, arith::MaxSIOp>(op))
    return Combiner::Max;
  if (isa<arith::MinimumFOp, arith::MinSIOp>(op))
    return Combiner::Min;
  return std::nullopt;
}

/// Empty unless the carried value is a tile that the loop only combines with others, in one way.
static std::optional<Combiner> reductionOf(scf::ForOp loop, BlockArgument carried) {
  std::optional<Combiner> found;
  for (Value value = carried; hl::isTile(value) && value.hasOneUse();) {
    OpOperand &use = *value.use_begin();
    if (&use == loop.getTiedLoopYieldedValue(carried))
      return found;
    std::optional<Combiner> step = combinerOf(use);
    if (!step || (found && found != step))
      break;
    found = step;
    value = use.getOwner()->getResult(0);
  }
  return std::nullopt;
}

static bool isDivisible(scf::ForOp loop, hl::LoopOp grid) {
  auto mayRace = [&](hl::Access write) {
    auto isRival = [&](hl::Access other) {
      return other != write &&
             hl::argumentOf(other.getTensor()) == hl::argumentOf(write.getTensor());
    };
    auto atomic = dyn_cast<hl::AtomicOp>(*write);
    bool commutes = atomic && atomic.getUpdate() == hl::Update::Add;
    bool isApart = isa<hl::StoreOp>(*write) && loop.isDefinedOutsideOfLoop(write.getTensor()) &&
                   isApartInEachIteration(write, loop);
    return hl::writes(write) && (!(commutes || isApart) || hl::contains<hl::Access>(grid, isRival));
  };
  return loop.getOps<hl::ContinueIfOp>().empty() && Facts().maxIterations(loop) > 1 &&
         !hl::contains<hl::Access>(loop, mayRace) &&
         llvm::all_of(loop.getRegionIterArgs(), [&](BlockArgument carried) {
           return reductionOf(loop, carried).has_value();
         });
}

SmallVector<scf::ForOp> divisibleLoops(hl::LoopOp grid) {
  return llvm::filter_to_vector(grid.getOps<scf::ForOp>(),
                                [&](scf::ForOp loop) { return isDivisible(loop, grid); });
}

static void takeRun(scf::ForOp loop, Value rank, int64_t ctas) {
  TileBuilder b(loop);
  Value count = loop.getUpperBound();
  Value share = b.with<arith::CeilDivSIOp>(count, ctas);
  Value first = b.createOrFold<arith::MulIOp>(rank, share);
  // A constant length lets a run of one iteration lose its loop, and so keep its loads in
  // registers.
  if (std::optional<int64_t> known = getConstantIntValue(count); known && *known % ctas == 0) {
    loop.setUpperBound(share);
    b.setInsertionPointToStart(loop.getBody());
    auto iteration = arith::AddIOp::create(b, loop.getInductionVar(), first);
    return loop.getInductionVar().replaceAllUsesExcept(iteration, iteration);
  }
  loop.setLowerBound(b.with<arith::MaxSIOp>(first, 0));
  loop.setUpperBound(arith::MinSIOp::create(b, count, arith::AddIOp::create(b, first, share)));
}

void divideLoop(scf::ForOp loop, Value rank, int64_t ctas) {
  TileBuilder b(loop);
  for (auto [carried, init, result] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitsMutable(), loop.getResults())) {
    Combiner combiner = *reductionOf(loop, carried);
    // A sum must count its initial value only once.
    Value initial =
        combiner == Combiner::Sum && !hlgpu::isZeroTile(init.get()) ? init.get() : nullptr;
    b.setInsertionPoint(loop);
    if (initial)
      init.set(b.filled(initial.getType(), 0));
    b.setInsertionPointAfter(loop);
    auto reduce = hlgpu::ClusterReduceOp::create(b, result.getType(), combiner, result);
    result.replaceAllUsesExcept(initial ? combine(b, combiner, initial, reduce) : reduce, reduce);
  }
  takeRun(loop, rank, ctas);
}

} // namespace tilec
