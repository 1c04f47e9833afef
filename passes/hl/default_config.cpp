#include "passes/hl/binding.h"

#include "base/error.h"
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "dialects/hl/signature.h"

namespace tilec {

namespace {

/// A sort is cheapest within a thread, so each of 128 gets as many keys as it has registers for.
constexpr int64_t sortedElements = 128 * 32;

struct TunedBlock {
  int64_t size = 1;
  /// Absent if it is dynamic.
  std::optional<int64_t> length = {};
  bool chosen = false, onGrid = false, contiguous = false, inDot = false, isBatch = false;
};

/// Grows the blocks until a tile is as large as one CTA can use well, then shrinks those of the
/// grid until most multiprocessors have a CTA.
class BlockChooser {
public:
  BlockChooser(hl::KernelOp kernel, ArrayRef<int64_t> chosen, const Target &target);
  SmallVector<int64_t> choose();

  /// Enough that a thread's share of the tiles fits in its registers.
  int64_t warps() const;
  /// `wgmma` and `tcgen05` still hold the last iteration's slot while they start on this one's.
  int64_t stages() const { return hasDot && narrowDots && !target.asyncMma.empty() ? 4 : 3; }
  /// Whether CTA pairs could do the kernel's dot, and would each have several tiles to do.
  bool suitsPairs() const;

private:
  struct Tile {
    SmallVector<hl::Axis> axes;
    int64_t budget;
    bool isDotResult;
  };

  /// The most elements in any tile, or in any dot's result.
  int64_t largest(bool dotResults) const;
  std::optional<int64_t> evaluate(Value value) const;
  int64_t elements(const Tile &tile) const;
  bool grow(size_t index);
  int64_t ctasOf(hl::LoopOp grid) const;
  void spread(hl::LoopOp grid);

  mutable hl::KernelOp kernel;
  const Target &target;
  SmallVector<TunedBlock> blocks;
  SmallVector<Tile> tiles;
  bool hasDot = false, narrowDots = true, hasSort = false;
  /// A matmul of known size whose operands take no registers has room for twice the accumulator.
  bool isRoomy = false;
};

} // namespace

BlockChooser::BlockChooser(hl::KernelOp kernel, ArrayRef<int64_t> chosen, const Target &target)
    : kernel(kernel), target(target) {
  kernel.walk(
      [&](hl::BlockOp op) { blocks.resize(std::max<size_t>(blocks.size(), op.getIndex() + 1)); });
  for (auto [block, size] : llvm::zip(blocks, chosen))
    block = {.size = size ? size : 1, .chosen = size != 0};
  kernel.walk([&](hl::BlockOp op) {
    blocks[op.getIndex()].length = evaluate(op.getLength());
    blocks[op.getIndex()].onGrid = op->getParentOp() == kernel;
  });

  bool isSized = llvm::all_of(blocks, [](const TunedBlock &block) { return block.length; });
  kernel.walk([&](hl::DotOp dot) {
    int bytes = hl::elementBytes(dot.getLhs().getType().getElementType());
    // Sums of 8-bit floats may need a second accumulator.
    bool sumsInPlace = bytes == 2 || dot.getType().getElementType().isInteger();
    bool isLoaded = dot.getLhs().getDefiningOp<hl::LoadOp>() && isa<BlockArgument>(dot.getAcc());
    isRoomy = !hasDot && sumsInPlace && isLoaded && isSized && !target.asyncMma.empty();
    hasDot = true;
    narrowDots &= bytes < 4;
    for (Type type : dot->getOperandTypes())
      for (SmallVector<hl::Axis> axes = hl::axesOf(type); auto [i, axis] : llvm::enumerate(axes))
        if (axis.isTuned())
          (i + 2 < axes.size() ? blocks[axis.block].isBatch : blocks[axis.block].inDot) = true;
  });
  // Only the tiles with the most axes move enough bytes to say which axis should be long. A bias
  // runs along memory too, but across the rows that it is added to.
  auto span = [](hl::Access access) {
    return llvm::count_if(hl::axesOf(access.getTileType()),
                          [](hl::Axis axis) { return !axis.isUnit(); });
  };
  int64_t widest = 0;
  kernel.walk([&](hl::Access access) { widest = std::max(widest, span(access)); });
  // Without dots, two vectors for each of 128 threads keep enough loads in flight. With them, an
  // accumulator takes up to 128 x 128 and a loaded operand 16 KB.
  hasSort = hl::contains<hl::SortOp>(kernel);
  int64_t computed = hasSort ? sortedElements : 1024;
  if (hasDot)
    computed = narrowDots ? 128 * 128 : 64 * 64;
  kernel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (isa<RankedTensorType>(type))
        tiles.push_back({hl::axesOf(type), computed, isa<hl::DotOp>(op)});
    auto access = dyn_cast<hl::Access>(op);
    if (!access)
      return;
    SmallVector<hl::Axis> axes = hl::axesOf(access.getTileType());
    if (hl::isContiguous(access) && axes.back().isTuned() && span(access) == widest)
      blocks[axes.back().block].contiguous = true;
    if (hasDot && isa<hl::LoadOp, hl::GatherOp>(op) && op->getParentOp()->getParentOp() != kernel)
      tiles.back().budget = (16 << 10) / hl::elementBytes(access.getTileType().getElementType());
  });
}

std::optional<int64_t> BlockChooser::evaluate(Value value) const {
  auto readBlock = [&](Value leaf) -> std::optional<Expression> {
    auto op = leaf.getDefiningOp<hl::BlockOp>();
    return op ? std::optional(Expression::constant(blocks[op.getIndex()].size)) : std::nullopt;
  };
  std::optional<Expression> expression = hl::sizeExpression(value, readBlock);
  try {
    return expression ? std::optional(expression->evaluate(hl::fixedSizes(kernel))) : std::nullopt;
  } catch (const Error &) {
    return std::nullopt;
  }
}

int64_t BlockChooser::elements(const Tile &tile) const {
  uint64_t count = 1;
  for (hl::Axis axis : tile.axes)
    count = llvm::SaturatingMultiply(
        count, llvm::PowerOf2Ceil(axis.isTuned() ? blocks[axis.block].size : axis.size));
  return std::min<uint64_t>(count, INT64_MAX);
}

int64_t BlockChooser::largest(bool dotResults) const {
  int64_t most = 1;
  for (const Tile &tile : tiles)
    if (tile.isDotResult || !dotResults)
      most = std::max(most, elements(tile));
  return most;
}

int64_t BlockChooser::warps() const {
  if (hasSort && largest(false) <= sortedElements)
    return 4;
  // An f32 dot also needs registers for the two halves of each operand.
  int64_t perThread = hasDot && narrowDots ? 64 : 16;
  return std::clamp<int64_t>(largest(hasDot) / (32 * perThread), 4, isRoomy ? 8 : 16);
}

bool BlockChooser::grow(size_t index) {
  TunedBlock &block = blocks[index];
  // A dynamic length may be short, so a single axis leaves room for the others.
  int64_t limit = block.length.value_or(blocks.size() > 1 ? 256 : 1024);
  if (block.chosen || block.size >= std::min<int64_t>(limit, 4096))
    return false;
  // A dot's axis always gets enough for a matrix instruction.
  bool needed = block.inDot && block.size < 16;
  for (const Tile &tile : tiles)
    if (!needed && llvm::is_contained(tile.axes, hl::Axis::tuned(index)) &&
        elements(tile) > tile.budget / 2)
      return false;
  block.size *= 2;
  return true;
}

int64_t BlockChooser::ctasOf(hl::LoopOp grid) const {
  uint64_t ctas = 1;
  for (Value count : grid.getCounts()) {
    // A dynamic axis that is taken one at a time counts heads or sequences, of which there may be
    // few. One that is tiled is taken to be long.
    auto division = count.getDefiningOp<arith::CeilDivSIOp>();
    bool isSingle = division && getConstantIntValue(division.getRhs()) == 1;
    ctas = llvm::SaturatingMultiply<uint64_t>(ctas,
                                              evaluate(count).value_or(isSingle ? 16 : INT32_MAX));
  }
  return std::min<uint64_t>(ctas, INT64_MAX);
}

/// Shrinks the blocks of this grid's own axes until it has CTAs enough.
void BlockChooser::spread(hl::LoopOp grid) {
  SmallVector<size_t> own;
  for (Value count : grid.getCounts())
    if (auto division = count.getDefiningOp<arith::CeilDivSIOp>())
      if (auto block = division.getRhs().getDefiningOp<hl::BlockOp>())
        own.push_back(block.getIndex());
  auto slack = [&](size_t index) {
    const TunedBlock &block = blocks[index];
    int64_t least = block.inDot ? (block.contiguous ? 8 : 16) : block.contiguous ? 128 : 1;
    return block.chosen ? 0 : block.size / least;
  };
  while (!own.empty() && ctasOf(grid) < target.smCount * 2 / 3 && largest(false) > 256) {
    size_t index = *llvm::max_element(own, [&](size_t a, size_t b) { return slack(a) < slack(b); });
    if (slack(index) < 2)
      break;
    blocks[index].size /= 2;
  }
}

SmallVector<int64_t> BlockChooser::choose() {
  // Without dots, a tile is best as one long row. With them, as square as it can be.
  for (size_t i = 0; i < blocks.size(); ++i)
    while (!hasDot && blocks[i].contiguous && grow(i)) {
    }
  for (bool grew = true; std::exchange(grew, false);)
    for (size_t i = 0; i < blocks.size(); ++i)
      grew |= (blocks[i].inDot || !blocks[i].isBatch) && grow(i);
  // A batch only makes up for matrices that are too small to keep four warps busy.
  for (size_t i = blocks.size(); i-- > 0;)
    while (blocks[i].isBatch && largest(true) < 64 * 64 && grow(i)) {
    }

  for (TunedBlock &block : llvm::reverse(blocks)) {
    if (isRoomy && block.onGrid && block.inDot && !block.chosen && block.length > block.size &&
        largest(true) <= 128 * 128) {
      block.size *= 2;
      break;
    }
  }

  for (auto grid : kernel.getOps<hl::LoopOp>())
    spread(grid);

  return llvm::map_to_vector(blocks, std::mem_fn(&TunedBlock::size));
}

bool BlockChooser::suitsPairs() const {
  auto grids = kernel.getOps<hl::LoopOp>();
  if (!isRoomy || !llvm::hasSingleElement(grids) || (*grids.begin()).getCounts().size() != 2 ||
      ctasOf(*grids.begin()) <= target.smCount || largest(/*dotResults=*/true) < 128 * 256)
    return false;
  // A pair's operands go straight from TMA to the MMA warp, and subtiles go out by TMA.
  auto lacksTma = [&](hl::Access access) {
    int64_t bytes = evaluate(hl::sizesOf(access.getTensor()).back()).value_or(1) *
                    hl::elementBytes(access.getTileType().getElementType());
    return access.getTileType().getRank() == 2 &&
           (isa<hl::Indexed>(*access) || bytes % 16 || !hl::stridesOf(access.getTensor()).empty());
  };
  auto computesRight = [](hl::DotOp dot) {
    auto transpose = dot.getRhs().getDefiningOp<hl::TransposeOp>();
    return !(transpose ? transpose.getSource() : dot.getRhs()).getDefiningOp<hl::LoadOp>();
  };
  return !hl::contains<hl::Access>(kernel, lacksTma) &&
         !hl::contains<hl::DotOp>(kernel, computesRight);
}

/// Has persistent CTA pairs work through the tiles. Halving the right operand and subtiling the
/// epilogue leave room for more stages.
static void usePairs(Config &config) {
  config.numCtas = 2;
  config.pidType = "persistent_interleaved";
  config.epilogueSubtile = 4;
  config.numStages = 6;
  config.l2Groupings = {8};
}

void completeConfig(Config &config, hl::KernelOp kernel, const Target &target) {
  BlockChooser chooser(kernel, config.blockSizes, target);
  SmallVector<int64_t> sizes = chooser.choose();
  // These keys work only together, and any other key could rule one of them out.
  if (target.asyncMma == "tcgen05" && config.json() == Config().json() && chooser.suitsPairs())
    usePairs(config);
  config.blockSizes.resize(std::max(config.blockSizes.size(), sizes.size()));
  llvm::copy(sizes, config.blockSizes.begin());
  llvm::replace(config.l2Groupings, 0, 1);

  config.numWarps = config.numWarps.value_or(chooser.warps());
  config.numStages = config.numStages.value_or(chooser.stages());
  config.pidType = config.pidType.value_or("flat");
  config.dotPrecision = config.dotPrecision.value_or("tf32x3");

  // The last axis is usually the contiguous one, so neighbouring CTAs should differ in it.
  size_t next = 0;
  kernel.walk<WalkOrder::PreOrder>([&](hl::LoopOp loop) {
    int64_t axes = loop.getCounts().size();
    if (axes < 2)
      return;
    if (config.loopOrders.size() <= next)
      config.loopOrders.emplace_back();
    if (config.loopOrders[next].empty())
      for (int64_t i = 0; i < axes; ++i)
        config.loopOrders[next].push_back(loop.isGrid() ? axes - 1 - i : i);
    ++next;
  });
}

} // namespace tilec
