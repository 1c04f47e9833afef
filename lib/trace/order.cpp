// g++ evaluates most operands right to left and clang left to right, so the ops of one statement
// are traced in either order. Statements that do something (stores, loops, declarations) keep
// their order, and what lies between them is sorted by a depth-first walk from those.
#include "trace/tracer.h"

namespace tilec::trace {

static bool hasCombiner(Operation *op) { return isa<hl::ScanOp, hl::FoldOp>(op); }

static bool isStatement(Operation &op) {
  return isa<hl::LoopOp, hl::YieldOp>(op) ||
         !(isa<hl::LoadOp, hl::GatherOp>(op) || isMemoryEffectFree(&op));
}

/// Numbers `root` and what it uses, operands first. A chain of ops may be too long to recurse on.
static void rank(Operation *root, DenseMap<Operation *, size_t> &ranks) {
  SmallVector<std::pair<Operation *, unsigned>> stack{{root, 0}};
  while (!stack.empty()) {
    auto &[op, next] = stack.back();
    if (next == op->getNumOperands() + hasCombiner(op)) {
      ranks.try_emplace(op, ranks.size());
      stack.pop_back();
      continue;
    }
    Operation *source = next < op->getNumOperands() ? op->getOperand(next).getDefiningOp()
                                                    : &op->getRegion(0).front().back();
    ++next;
    if (source && !ranks.contains(source))
      stack.emplace_back(source, 0);
  }
}

static void sortBlock(Block &block, const DenseMap<Operation *, size_t> &ranks) {
  SmallVector<Operation *> waiting;
  auto place = [&](Block::iterator before) {
    llvm::sort(waiting, [&](Operation *a, Operation *b) { return ranks.at(a) < ranks.at(b); });
    for (Operation *op : waiting)
      op->moveBefore(&block, before);
    waiting.clear();
  };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (isStatement(op)) {
      place(op.getIterator());
    } else if (ranks.contains(&op)) {
      waiting.push_back(&op);
    } else {
      op.dropAllUses();
      op.erase();
    }
  }
}

void normalizeOrder(hl::KernelOp kernel) {
  DenseMap<Operation *, size_t> ranks;
  kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isStatement(*op))
      rank(op, ranks);
    return hasCombiner(op) ? WalkResult::skip() : WalkResult::advance();
  });
  kernel.walk([&](Block *block) { sortBlock(*block, ranks); });

  SmallVector<hl::LoadOp> loads;
  kernel.walk([&](hl::LoadOp load) { loads.push_back(load); });
  auto line = [](hl::LoadOp load) { return cast<FileLineColLoc>(load.getLoc()).getLine(); };
  llvm::stable_sort(loads, [&](hl::LoadOp a, hl::LoadOp b) { return line(a) < line(b); });
  for (auto [number, load] : llvm::enumerate(loads))
    load.setNumber(number);
}

} // namespace tilec::trace
