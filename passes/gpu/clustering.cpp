#include "passes/gpu/clustering.h"

#include "dialects/hl/access.h"
#include "dialects/hl/config.h"
#include "dialects/hl/search.h"
#include "passes/analysis/facts.h"
#include "passes/analysis/slice.h"
#include "passes/gpu/divided_loops.h"
#include "passes/tile_builder.h"

namespace tilec {

/// The axis of the grid for all of whose tiles loops load the most bytes alike, if they load any.
static std::optional<int64_t> sharingAxis(hl::LoopOp grid) {
  Facts facts;
  SmallVector<int64_t> bytes(grid.getCounts().size());
  grid.walk([&](hl::LoadOp load) {
    if (!load->getParentOfType<scf::ForOp>())
      return;
    Slice slice(grid);
    slice.addAddress(load);
    slice.addControl(load);
    for (auto [total, id, count] : llvm::zip(bytes, grid.getIds(), grid.getCounts()))
      total += slice.needs(id) || facts.max(count) < 2 ? 0 : hl::tileBytes(load.getType());
  });
  auto *most = llvm::max_element(bytes);
  return most != bytes.end() && *most ? std::optional(most - bytes.begin()) : std::nullopt;
}

/// Only dots gain from sharing loads, and only if their tiles already fill the card.
static bool suitsReductions(hl::LoopOp grid, int64_t ctas) {
  uint64_t all = ctas;
  for (Value count : grid.getCounts())
    all = llvm::SaturatingMultiply<uint64_t>(all, Facts().max(count));
  return !hl::contains<hl::DotOp>(grid) || all <= static_cast<uint64_t>(hl::targetOf(grid).smCount);
}

static bool readsWhatItWrites(hl::LoopOp grid) {
  return hl::contains<hl::Access>(grid, [&](hl::Access access) {
    return !access->use_empty() && hl::isStoredIn(grid, access.getTensor());
  });
}

Clustering Clustering::of(hl::LoopOp grid) {
  int64_t asked = hl::launchConfigOf(grid).getCtas();
  if (asked == 1)
    return {};
  bool isAligned = llvm::any_of(grid->getBlock()->getOps<hl::TensorOp>(),
                                [](hl::TensorOp tensor) { return tensor.getAlignedBase(); });
  auto grant = [&](int64_t ctas, const Twine &why) {
    emitRemark(grid.getLoc()) << "num_ctas is " << ctas << ", not " << asked << ": " << why;
  };
  auto refuse = [&](const Twine &why) {
    grant(1, why);
    return Clustering();
  };
  if (const Target &target = hl::targetOf(grid); !target.hasClusters)
    return refuse(target.arch + " has no clusters");
  if (hl::hasOrderedAtomics(grid))
    return refuse("the launch has ordered atomics, which order the accesses of only one CTA");

  int64_t ctas = std::min(asked, hlgpu::maxCluster);
  if (ctas < asked)
    grant(ctas, "not every card can run larger clusters");

  std::optional<int64_t> axis = sharingAxis(grid);
  SmallVector<scf::ForOp> loops = divisibleLoops(grid);
  bool isInPlace = readsWhatItWrites(grid);
  bool canReduce =
      !isInPlace && llvm::any_of(loops, [](scf::ForOp loop) { return loop.getNumResults(); });
  BoolAttr reduces = hl::launchConfigOf(grid).getClusterReductions();
  if (canReduce && (reduces ? reduces.getValue() : !axis || suitsReductions(grid, ctas)))
    return {.ctas = ctas, .divided = loops};
  if (reduces && reduces.getValue())
    emitRemark(grid.getLoc()) << "cluster_reductions has no effect: "
                              << (isInPlace
                                      ? "the launch reads a tensor that it writes"
                                      : "no loop directly in the grid's body carries only sums, "
                                        "maxima and minima of tiles");
  if (!axis)
    return refuse("no inner loop loads the same tiles for neighbouring CTAs, and no reduction is "
                  "divided among them");
  // The variant for unaligned tensors has no TMA to share loads with.
  if (!isAligned)
    return {};
  bool isRagged = Facts().residue(grid.getCounts()[*axis], ctas) != 0;
  if (isRagged && isInPlace)
    return refuse("the launch reads a tensor that it writes, and its tiles are not known to fill "
                  "whole clusters");
  return {ctas, *axis, isRagged};
}

void Clustering::divide(hl::LoopOp grid, Value rank) const {
  TileBuilder b(&grid.getBody()->front());
  Value isFirst = b.is(arith::CmpIPredicate::eq, rank, b.i64(0));
  Block::iterator rest = std::next(divided.back()->getIterator());
  for (Operation &op : llvm::make_early_inc_range(llvm::make_range(grid.getBody()->begin(), rest)))
    if (!llvm::is_contained(divided, dyn_cast<scf::ForOp>(op)))
      writeOnlyIf(&op, isFirst);
  // Only the first CTA has any use for what follows the last loop.
  if (Operation *end = grid.getBody()->getTerminator(); &*rest != end) {
    b.setInsertionPoint(end);
    auto branch = scf::IfOp::create(b, isFirst, /*withElseRegion=*/false);
    Block *tail = branch.thenBlock();
    tail->getOperations().splice(tail->begin(), grid.getBody()->getOperations(), rest,
                                 branch->getIterator());
  }
  for (scf::ForOp loop : divided)
    divideLoop(loop, rank, ctas);
}

void writeOnlyIf(Operation *scope, Value condition) {
  scope->walk([&](Operation *op) {
    if (auto access = dyn_cast<hl::Access>(op);
        access ? !hl::writes(access) : !isa<hl::PrintOp>(op))
      return;
    OpBuilder b(op);
    op->moveBefore(
        scf::IfOp::create(b, op->getLoc(), condition, /*withElseRegion=*/false).thenYield());
  });
}

} // namespace tilec
