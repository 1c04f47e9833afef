// Helion files the entries of its lists under blocks rather than loops, and finds a loop's by its
// first block. With two inner loops over one hl::blockSize, and another between them,
//
//   loop           grid   shared   other   shared
//   entry           0       2        1       2
//
// since the last loop with a block is the one whose place counts.
#include "passes/hl/binding.h"

namespace tilec {

/// The blocks of the axes that an entry is for, or none if Helion gives the loop no entry.
using BlockIds = SmallVector<int64_t>;

namespace {
/// Which entry of one of Helion's lists each loop takes.
struct Numbering {
  explicit Numbering(ArrayRef<BlockIds> loops);

  template <typename T>
  void spread(std::vector<T> &list, StringRef key, Location loc) const {
    trim(list, count, key, loc);
    if (list.empty())
      return;
    std::vector<T> own;
    for (std::optional<size_t> entry : entries)
      own.push_back(entry && *entry < list.size() ? list[*entry] : T());
    list = std::move(own);
  }

  SmallVector<std::optional<size_t>> entries;
  size_t count;
  /// Whether each loop that has an entry takes the one at its own place.
  bool isPerLoop = true;
};
} // namespace

static std::optional<size_t> lastWith(ArrayRef<const BlockIds *> loops, int64_t block) {
  for (size_t i = loops.size(); i-- > 0;)
    if (llvm::is_contained(*loops[i], block))
      return i;
  return std::nullopt;
}

Numbering::Numbering(ArrayRef<BlockIds> loops) {
  SmallVector<const BlockIds *> listed;
  for (const BlockIds &blocks : loops)
    if (!blocks.empty())
      listed.push_back(&blocks);
  auto ownerFor = [&](const BlockIds *loop) { return listed[*lastWith(listed, loop->front())]; };

  // Loops that would share an entry but differ in rank get none.
  auto clashes = [&](const BlockIds *loop) { return ownerFor(loop)->size() != loop->size(); };
  for (const BlockIds **loop; (loop = llvm::find_if(listed, clashes)) != listed.end();)
    llvm::erase_if(listed, [block = (*loop)->front()](const BlockIds *other) {
      return llvm::is_contained(*other, block);
    });

  auto owners =
      llvm::filter_to_vector(listed, [&](const BlockIds *loop) { return ownerFor(loop) == loop; });
  count = owners.size();
  for (auto [place, blocks] : llvm::enumerate(loops)) {
    entries.push_back(blocks.empty() ? std::nullopt : lastWith(owners, blocks.front()));
    isPerLoop &= blocks.empty() || entries.back() == place;
  }
}

void giveEachLoopItsEntries(hl::KernelOp kernel, Config &config) {
  std::vector<BlockIds> ranged, ordered, grouped;
  // A fixed block is its loop's own, so it gets a number that no other has.
  int64_t fixed = 0;
  kernel.walk<WalkOrder::PreOrder>([&](hl::LoopOp loop) {
    if (loop.getUntuned())
      return;
    BlockIds blocks;
    for (Value count : loop.getCounts()) {
      auto division = count.getDefiningOp<arith::CeilDivSIOp>();
      auto block = division ? division.getRhs().getDefiningOp<hl::BlockOp>() : nullptr;
      blocks.push_back(block ? block.getIndexAttr().getInt() : --fixed);
    }
    if (loop.isGrid())
      ranged.push_back(blocks);
    else
      for (int64_t block : blocks)
        ranged.push_back({block});
    if (blocks.size() > 1) {
      ordered.push_back(blocks);
      grouped.push_back(loop.isGrid() ? blocks : BlockIds());
    }
  });

  Numbering ranges(ranged), orders(ordered), groupings(grouped);
  if (ranges.isPerLoop && orders.isPerLoop && groupings.isPerLoop)
    return config.entriesPerLoop.reset();
  if (std::exchange(config.entriesPerLoop, true).value_or(false))
    return;
  Location loc = kernel.getLoc();
  ranges.spread(config.rangeNumStages, "range_num_stages", loc);
  ranges.spread(config.rangeUnrollFactors, "range_unroll_factors", loc);
  ranges.spread(config.rangeWarpSpecializes, "range_warp_specializes", loc);
  ranges.spread(config.rangeMultiBuffers, "range_multi_buffers", loc);
  orders.spread(config.loopOrders, "loop_orders", loc);
  groupings.spread(config.l2Groupings, "l2_groupings", loc);
}

} // namespace tilec
