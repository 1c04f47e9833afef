#include "passes/gpu/layout_solver.h"

#include "dialects/hl/access.h"
#include "dialects/hl/transposes.h"
#include "layout/sorting.h"
#include "passes/analysis/misalignment.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

namespace tilec {

/// Whether an op's tile operands and results all have one layout.
static bool keepsLayout(Operation *op) {
  return hl::isPointwise(op) ||
         isa<hl::MaskOp, hl::ReshapeOp, hl::GatherOp, hl::AtomicOp, hlgpu::TakeOp>(op);
}

static Layout transposed(const Layout &layout, RankedTensorType from, ArrayRef<int64_t> order) {
  return layout.mapped(layout::transposition(from.getShape(), order));
}

static Layout reduced(hl::ReduceOp reduce, const Layout &source) {
  return source.without(
      layout::axisMask(reduce.getSource().getType().getShape(), reduce.getAxis()));
}

Layout LayoutSolver::operandLayout(Operation *op, const Layout &result) {
  if (auto transpose = dyn_cast<hl::TransposeOp>(op))
    return transposed(result, transpose.getType(), invertPermutationVector(transpose.getOrder()));
  auto broadcast = dyn_cast<hl::BroadcastOp>(op);
  return broadcast ? result.without(hlgpu::repeatedBits(broadcast)) : result;
}

Layout LayoutSolver::tensorMemoryLayout(Value buffer, hlgpu::RoleOp role) {
  auto mma = cast<hlgpu::TensorMmaOp>(
      *llvm::find_if(buffer.getUsers(), llvm::IsaPred<hlgpu::TensorMmaOp>));
  MmaShape shape = mma.getMmaShape();
  // Scales are written as a left operand of their size would be.
  if (llvm::is_contained(mma.getScales(), buffer)) {
    RankedTensorType scales = hlgpu::allocOf(buffer).getType().getTile();
    shape.m = scales.getDimSize(0);
    shape.k = scales.getDimSize(1);
  }
  Layout acc = shape.accumulator(role.getWarps(), /*rowsFirst=*/true);
  return buffer == mma.getAcc() ? acc : shape.lhs(acc);
}

/// Whether the result of `mma` reaches the left operand of another, element for element.
static bool feedsLeftOperand(hlgpu::MmaOp mma) {
  llvm::SetVector<Value> reached;
  reached.insert(mma);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      if (auto other = dyn_cast<hlgpu::MmaOp>(user);
          other && llvm::is_contained(other.getLhs(), reached[next]))
        return true;
      if (keepsLayout(user))
        reached.insert_range(user->getResults());
      if (isa<scf::YieldOp>(user))
        reached.insert(user->getParentOp()->getResult(use.getOperandNumber()));
    }
  }
  return false;
}

LayoutSolver::LayoutSolver(hlgpu::RoleOp role) : role(role) {
  SmallVector<Value> tiles;
  role.walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::copy_if(op->getResults(), std::back_inserter(tiles), hl::isTile);
    if (auto mma = dyn_cast<hlgpu::MmaOp>(op))
      chainsMmas |= feedsLeftOperand(mma);
    if (auto atomic = dyn_cast<hl::AtomicOp>(op))
      updated.insert(hl::argumentOf(atomic.getTensor()));
  });
  for (Value tile : tiles)
    largestTile = std::max(largestTile, hl::tileTypeOf(tile).getNumElements());

  role.walk([&](Operation *op) {
    if (op->getNumResults() && hl::isTile(op->getResult(0)) && makesCheap(op)) {
      cheap.insert_range(op->getResults());
    } else if (keepsLayout(op)) {
      for (Value value : llvm::concat<Value>(op->getOperands(), op->getResults()))
        tie(op->getResult(0), value);
    } else if (auto scatter = dyn_cast<hl::ScatterOp>(op);
               scatter && !isCheap(scatter.getValue())) {
      for (Value value : op->getOperands())
        tie(scatter.getValue(), value);
    } else if (isa<hlgpu::SortOp>(op)) {
      for (Value result : op->getResults())
        tie(op->getResult(0), result);
    } else if (auto mma = dyn_cast<hlgpu::MmaOp>(op)) {
      tie(mma, mma.getAcc());
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      for (auto [result, init, argument, yielded] :
           llvm::zip(loop.getResults(), loop.getInitArgs(), loop.getRegionIterArgs(),
                     loop.getYieldedValues()))
        for (Value value : std::initializer_list<Value>{init, argument, yielded})
          tie(result, value);
    } else if (isa<scf::YieldOp>(op) && isa<scf::IfOp>(op->getParentOp())) {
      for (auto [result, yielded] : llvm::zip(op->getParentOp()->getResults(), op->getOperands()))
        tie(result, yielded);
    }
  });

  seedFromMmas();
  // Larger tiles first, since what they reduce to or broadcast from should follow them.
  llvm::stable_sort(tiles, [](Value a, Value b) {
    return hl::tileTypeOf(a).getNumElements() > hl::tileTypeOf(b).getNumElements();
  });
  for (Value tile : tiles) {
    if (!isCheap(tile) && !decided(tile))
      seed(tile, preferred(tile));
    for (Operation *user : tile.getUsers()) {
      if (auto reduce = dyn_cast<hl::ReduceOp>(user))
        seed(reduce, reduced(reduce, layoutOf(tile)));
      else if (auto sort = dyn_cast<hlgpu::SortOp>(user); sort && tile == sort.getKeys()[0])
        seedFromSort(sort);
    }
  }
}

/// Whether a loop carries the tile's group, and reduces its rows in every iteration.
bool LayoutSolver::reducesRowsInItsLoop(Value tile) {
  auto members = groups.members(groups.getOrInsertLeaderValue(tile));
  auto isCarriedTo = [&](Operation *user) {
    return llvm::any_of(members, [&](Value member) {
      return isa<BlockArgument>(member) && member.getParentBlock() == user->getBlock();
    });
  };
  return llvm::any_of(members, [&](Value member) {
    return llvm::any_of(member.getUsers(), [&](Operation *user) {
      auto reduce = dyn_cast<hl::ReduceOp>(user);
      RankedTensorType type = hl::tileTypeOf(member);
      return reduce && type.getShape() == hl::tileTypeOf(tile).getShape() &&
             static_cast<int64_t>(reduce.getAxis()) == type.getRank() - 1 && isCarriedTo(user);
    });
  });
}

/// Moves threads from along the rows to across them, as far as there are rows for them. Eight lanes
/// stay side by side, so that with 16 bytes each they still use whole cache lines.
static Layout acrossRows(Layout layout, uint32_t rowLength) {
  constexpr int keptBits = 3;
  for (int bit = std::ssize(layout.threads) - 1; bit >= keptBits; --bit) {
    uint32_t &step = layout.threads[bit];
    if (uint32_t rows = layout.registerMask() & ~(rowLength - 1); rows && step && step < rowLength)
      step = 1U << std::countr_zero(rows);
  }
  return layout;
}

/// The layout that suits the tile's group, if nothing else has decided one.
Layout LayoutSolver::preferred(Value tile) {
  for (Value member : groups.members(groups.getOrInsertLeaderValue(tile)))
    for (Operation *user : member.getUsers())
      if (auto sort = dyn_cast<hlgpu::SortOp>(user))
        return forSorting(sort);
  RankedTensorType type = hl::tileTypeOf(tile);
  Layout forAccesses = coalesced(type, accessesOf(tile));
  // Such a tile is loaded once, but pays for its shuffles in every iteration. With 32 rows of 128
  // f32 in one warp, this leaves 24 shuffles of 160.
  if (reducesRowsInItsLoop(tile))
    return acrossRows(forAccesses, type.getShape().back());
  return asBroadcast(tile).value_or(forAccesses);
}

static uint32_t sortedBits(hlgpu::SortOp sort) {
  return layout::axisMask(hl::tileTypeOf(sort.getKeys()[0]).getShape(), sort.getAxis());
}

layout::SortingNetwork LayoutSolver::networkOf(hlgpu::SortOp sort, const Layout &keys) {
  return {keys, sortedBits(sort),
          static_cast<uint32_t>(hl::tileTypeOf(sort.getResult(0)).getDimSize(sort.getAxis()))};
}

Layout LayoutSolver::forSorting(hlgpu::SortOp sort) {
  Value keys = sort.getKeys()[0];
  // Keys are wider than the values that they are made from, which a ring may hold too.
  int64_t width = vectorBytes / 4;
  for (hl::Access access : accessesOf(keys))
    width = std::max(width, facts.shiftedWidth(access));
  return layout::forSorting(hl::tileTypeOf(keys).getNumElements(), sortedBits(sort), width,
                            role.getWarps());
}

/// A network leaves each thread neighbouring keys. A few can stay there, but many would be stored
/// in parts of sectors.
void LayoutSolver::seedFromSort(hlgpu::SortOp sort) {
  Layout result = networkOf(sort, workingLayout(sort)).result;
  if (result.registerCount() <= vectorBytes / 8)
    seed(sort.getResult(0), result);
}

/// The most warps that need the same elements of an MMA's operand.
int LayoutSolver::warpsNeeding(Value operand) {
  int most = 1;
  for (OpOperand *use : hl::usesThroughTransposes(operand)) {
    if (auto mma = dyn_cast<hlgpu::MmaOp>(use->getOwner())) {
      MmaShape shape = mma.getMmaShape();
      Layout acc = accumulator(mma);
      Layout layout =
          llvm::is_contained(mma.getLhs(), use->get()) ? shape.lhs(acc) : shape.rhs(acc);
      most = std::max(most, 1 << llvm::count(layout.warps(), 0));
    }
  }
  return most;
}

bool LayoutSolver::makesCheap(Operation *op) {
  if (auto read = dyn_cast<hlgpu::ReadOp>(op))
    return !hlgpu::isInTensorMemory(read.getBuffer());
  if (isa<hl::SplatOp, hl::IndexOp, hl::BroadcastOp>(op))
    return true;
  // Splitting costs three instructions an element, and the bf16 halves take no more shared memory
  // than the whole. So a tile that four warps need is split once, and then shared.
  if (auto split = dyn_cast<hlgpu::SplitOp>(op);
      split && split.getHigh().getType().getElementType().isBF16() &&
      warpsNeeding(split.getHigh()) >= 4)
    return false;
  bool hasCheapOperands =
      llvm::all_of(op->getOperands(), [&](Value v) { return !hl::isTile(v) || isCheap(v); });
  // Loading a small tile again, from L1, is cheaper than a barrier.
  if (auto load = dyn_cast<hl::Access>(op)) {
    int64_t elements = load.getTileType().getNumElements();
    bool isVector = llvm::is_contained(load.getTileType().getShape(), elements);
    // Shuffles are cheaper still than many loads from sectors of their own.
    if (elements >= 32 && fitsInWarp(elements) && !hl::isContiguous(load))
      return false;
    return hasCheapOperands && !isVolatile(op) &&
           (elements <= role.getThreads() || (isVector && elements < largestTile));
  }
  return (keepsLayout(op) || isa<hl::TransposeOp>(op)) && hasCheapOperands;
}

bool LayoutSolver::isVolatile(Operation *op) const {
  auto access = dyn_cast<hl::Access>(op);
  return access && op->getNumResults() && updated.contains(hl::argumentOf(access.getTensor()));
}

void LayoutSolver::tie(Value a, Value b) {
  if (hl::isTile(a) && hl::isTile(b) && !isCheap(b))
    groups.unionSets(a, b);
}

std::optional<Layout> LayoutSolver::decided(Value tile) {
  auto found = layouts.find(groups.getOrInsertLeaderValue(tile));
  return found == layouts.end() ? std::nullopt : std::optional(found->second);
}

/// Decides the group of `tile` if it is still open, and then those that follow from it for free.
void LayoutSolver::seed(Value first, const Layout &firstLayout) {
  SmallVector<std::pair<Value, Layout>> pending{{first, firstLayout}};
  while (!pending.empty()) {
    auto [tile, layout] = pending.pop_back_val();
    if (isCheap(tile) || !layouts.try_emplace(groups.getOrInsertLeaderValue(tile), layout).second)
      continue;
    for (Value member : groups.members(tile)) {
      if (auto transpose = member.getDefiningOp<hl::TransposeOp>())
        pending.emplace_back(transpose.getSource(), operandLayout(transpose, layout));
      for (Operation *user : member.getUsers()) {
        if (auto transpose = dyn_cast<hl::TransposeOp>(user))
          pending.emplace_back(transpose,
                               transposed(layout, hl::tileTypeOf(member), transpose.getOrder()));
        else if (auto reduce = dyn_cast<hl::ReduceOp>(user))
          pending.emplace_back(reduce, reduced(reduce, layout));
      }
    }
  }
}

Layout LayoutSolver::accumulator(hlgpu::MmaOp mma) {
  return mma.getMmaShape().accumulator(role.getWarps(), chainsMmas);
}

void LayoutSolver::seedFromMmas() {
  role.walk([&](hlgpu::ReadOp read) {
    if (hlgpu::isInTensorMemory(read.getBuffer()))
      seed(read, workingLayout(read));
  });
  SmallVector<hlgpu::MmaOp> mmas;
  role.walk([&](hlgpu::MmaOp mma) { mmas.push_back(mma); });
  // The engines that accept the fewest layouts choose first, and FMA works in any.
  auto strictness = [](hlgpu::MmaOp mma) {
    return std::pair(mma.getMmaShape().isAsync(), mma.getMmaShape().rowsAtOnce());
  };
  llvm::stable_sort(mmas, [&](auto a, auto b) { return strictness(a) > strictness(b); });
  for (hlgpu::MmaOp mma : mmas)
    seed(mma, accumulator(mma));

  // An operand is made in the layout that it is used in, unless that repeats work or loads badly.
  auto offer = [&](Value tile, const Layout &layout) {
    Value source = tile;
    Layout atSource = layout;
    while (auto transpose = source.getDefiningOp<hl::TransposeOp>()) {
      source = transpose.getSource();
      atSource = operandLayout(transpose, atSource);
    }
    auto suits = [&](hl::Access access) { return isEfficient(access, atSource); };
    auto isTransposed = [](Value member) { return member.getDefiningOp<hl::TransposeOp>(); };
    if (!isCheap(source) && !decided(source) && !layout.copyMask() &&
        llvm::all_of(accessesOf(source), suits) &&
        llvm::none_of(groups.members(source), isTransposed))
      seed(source, atSource);
  };
  role.walk([&](hlgpu::WriteOp write) {
    if (hlgpu::isInTensorMemory(write.getBuffer()))
      offer(write.getValue(), tensorMemoryLayout(write.getBuffer(), role));
  });
  for (hlgpu::MmaOp mma : mmas) {
    Layout acc = workingLayout(mma);
    if (!mma.getLeft().isBuffer())
      offer(mma.getLhs().front(), mma.getMmaShape().lhs(acc));
    if (!mma.getRight().isBuffer())
      offer(mma.getRhs().front(), mma.getMmaShape().rhs(acc));
  }
}

/// The layout in which the tile's group is broadcast, if it has just one, of few registers, and is
/// not reduced.
std::optional<Layout> LayoutSolver::asBroadcast(Value tile) {
  constexpr uint32_t fewRegisters = 4;
  std::optional<Layout> found;
  for (Value member : groups.members(groups.getOrInsertLeaderValue(tile))) {
    for (Operation *user : member.getUsers()) {
      if (isa<hl::ReduceOp>(user))
        return std::nullopt;
      if (!isa<hl::BroadcastOp>(user))
        continue;
      for (Operation *consumer : user->getUsers()) {
        std::optional<Layout> wanted =
            hl::isPointwise(consumer) ? decided(consumer->getResult(0)) : std::nullopt;
        if (!wanted || (found && found != operandLayout(user, *wanted)))
          return std::nullopt;
        found = operandLayout(user, *wanted);
      }
    }
  }
  return found && found->registerCount() <= fewRegisters ? found : std::nullopt;
}

/// The loads and stores of the tile's group.
SmallVector<hl::Access> LayoutSolver::accessesOf(Value tile) {
  SmallVector<hl::Access> accesses;
  for (Value member : groups.members(groups.getOrInsertLeaderValue(tile))) {
    if (auto load = member.getDefiningOp<hl::Access>())
      accesses.push_back(load);
    for (Operation *user : member.getUsers())
      if (auto store = dyn_cast<hl::Access>(user); store && hl::tileOf(store) == member)
        accesses.push_back(store);
  }
  return accesses;
}

Layout LayoutSolver::coalesced(RankedTensorType type, ArrayRef<hl::Access> accesses) {
  int64_t width = accesses.empty() ? vectorBytes / hl::elementBytes(type.getElementType()) : 1;
  for (hl::Access access : accesses)
    width = std::max(width, facts.shiftedWidth(access));
  // Long runs would make a narrow access that cannot have misaligned vectors waste its sectors.
  auto suits = [&](hl::Access access) { return suitsMisalignedVectors(access, facts); };
  auto allows = [&](hl::Access access) {
    return suits(access) || !hl::isContiguous(access) || facts.shiftedWidth(access) > 1;
  };
  int64_t elements = type.getNumElements();
  if (elements >= misalignedRun * role.getThreads() && llvm::any_of(accesses, suits) &&
      llvm::all_of(accesses, allows))
    width = std::max(width, misalignedRun);
  if (fitsInWarp(elements))
    return Layout::blocked(elements, std::max<int64_t>(elements / 32, 1), role.getWarps());
  width = std::clamp<int64_t>(elements / role.getThreads(), 1, width);
  return Layout::blocked(elements, width, role.getWarps());
}

/// Whether each instruction of a warp uses whole 32-byte sectors, or else full-width vectors.
bool LayoutSolver::isEfficient(hl::Access access, const Layout &layout) {
  constexpr int64_t sectorBytes = 32;
  RankedTensorType type = access.getTileType();
  if (!hl::isContiguous(access) || type.getNumElements() <= role.getThreads() ||
      movesMisalignedVectors(access, layout, facts))
    return true;
  int bytes = hl::elementBytes(type.getElementType());
  uint32_t width = std::min<uint32_t>(facts.shiftedWidth(access), layout.runLength());
  int64_t run = int64_t{1} << std::countr_one((width - 1) | layout.laneMask());
  return width * bytes == vectorBytes ||
         run >= std::min(sectorBytes / bytes, type.getShape().back());
}

Layout LayoutSolver::layoutOf(Value tile) {
  return isCheap(tile) ? coalesced(hl::tileTypeOf(tile), {}) : *decided(tile);
}

Layout LayoutSolver::workingLayout(Operation *op) {
  if (auto access = dyn_cast<hl::Access>(op)) {
    Value tile = op->getNumResults() ? op->getResult(0) : hl::tileOf(access);
    if (!isCheap(tile) && isEfficient(access, layoutOf(tile)))
      return layoutOf(tile);
    return coalesced(access.getTileType(), access);
  }
  if (auto reduce = dyn_cast<hl::ReduceOp>(op))
    return reduced(reduce, layoutOf(reduce.getSource()));
  if (auto sort = dyn_cast<hlgpu::SortOp>(op)) {
    Layout best = forSorting(sort), kept = decided(sort.getKeys()[0]).value_or(best);
    auto acrossWarps = [&](const Layout &layout) {
      return std::popcount(layout.warpMask() & sortedBits(sort));
    };
    return acrossWarps(kept) <= acrossWarps(best) && kept.registerCount() <= best.registerCount()
               ? kept
               : best;
  }
  if (auto read = dyn_cast<hlgpu::ReadOp>(op))
    return tensorMemoryLayout(read.getBuffer(), role);
  Layout layout = layoutOf(op->getResult(0));
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  return mma && !mma.getMmaShape().acceptsAccumulator(layout) ? accumulator(mma) : layout;
}

} // namespace tilec
