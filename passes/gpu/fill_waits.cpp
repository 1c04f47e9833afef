// A warpgroup idles while it waits for a wgmma, and the tensor cores while it works on the result.
// So before each wait go the later products that could start already, and what prepares their
// operands and sums.
#include "passes/gpu/engines.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_FILLWAITS
#include "passes/passes.h.inc"

/// Registers for what is not a tile.
constexpr int64_t besideTheTiles = 40;
/// Each move takes a walk over the block, so a longer one is left as it is.
constexpr unsigned mostOps = 512;

using Ops = SmallVector<Operation *>;

static int64_t registersHeldBy(Value value) {
  if (!hl::isTile(value) || value.getDefiningOp<hl::SplatOp>())
    return 0;
  auto broadcast = value.getDefiningOp<hl::BroadcastOp>();
  return broadcast ? registersHeldBy(broadcast.getSource()) : hlgpu::registersFor(value);
}

/// The most that the tiles which `block` uses take at once.
static int64_t peakRegisters(Block &block) {
  DenseSet<Value> live;
  int64_t now = 0, peak = 0, throughout = 0;
  for (Operation &op : llvm::reverse(block)) {
    for (Value result : op.getResults())
      now -= live.erase(result) ? registersHeldBy(result) : 0;
    for (Value operand : op.getOperands())
      if (live.insert(operand).second)
        (operand.getParentBlock() == &block ? now : throughout) += registersHeldBy(operand);
    peak = std::max(peak, now);
  }
  return peak + throughout;
}

static bool mustFollow(Operation *later, Operation *earlier) {
  return llvm::any_of(later->getOperands(), [&](Value operand) {
    auto writes = [&](Operation *op) { return hasEffect<MemoryEffects::Write>(op, operand); };
    return operand.getDefiningOp() == earlier ||
           (isa<hlgpu::BufferType>(operand.getType()) &&
            llvm::is_contained(earlier->getOperands(), operand) &&
            (writes(earlier) || writes(later)));
  });
}

/// `target` and what it needs from `start` on, in order. Empty if any of that cannot move.
static Ops sliceFrom(Operation *start, Operation *target) {
  Ops slice{target};
  for (Operation *op = target; op != start;) {
    op = op->getPrevNode();
    if (llvm::none_of(slice, [&](Operation *member) { return mustFollow(member, op); }))
      continue;
    if (isa<hlgpu::MmaOp>(op) || !(isMemoryEffectFree(op) || isa<hlgpu::ReadOp, hlgpu::PopOp>(op)))
      return {};
    slice.push_back(op);
  }
  return Ops(llvm::reverse(slice));
}

/// A product may wait for its operand to arrive, so none is taken from past a fetch.
static Ops productsAhead(Operation *op) {
  Ops products;
  for (; op; op = op->getNextNode()) {
    if (op->getNumRegions() ||
        isa<hl::LoadOp, hl::GatherOp, hlgpu::CopyAsyncOp, hlgpu::CommitOp, hlgpu::PushOp>(op))
      break;
    if (isWgmma(op))
      products.push_back(op);
  }
  return products;
}

namespace {

class Filler {
public:
  Filler(Block &block, int64_t registers) : block(block), registers(registers) {}
  void run();

private:
  /// How many of the running products must have finished before `op`.
  size_t awaitedBy(Operation *op) const;
  /// Each gives the first op that it has moved before `waiter`, or null.
  Operation *fill(Operation *waiter);
  Operation *start(Operation *waiter);
  Operation *hoist(Operation *target, Operation *waiter);

  Block &block;
  int64_t registers;
  /// Oldest first.
  Ops running;
};

struct FillWaits : impl::FillWaitsBase<FillWaits> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      launch.walk([&](Block *block) {
        if (llvm::hasNItemsOrLess(*block, mostOps))
          Filler(*block, launch.getRegisterBudget().rest - besideTheTiles).run();
      });
  }
};

} // namespace

size_t Filler::awaitedBy(Operation *op) const {
  size_t count = running.size();
  while (count && !op->getNumRegions() &&
         !llvm::is_contained(op->getOperands(), running[count - 1]->getResult(0)))
    --count;
  return count;
}

Operation *Filler::hoist(Operation *target, Operation *waiter) {
  Ops slice = sliceFrom(waiter, target);
  auto waitsAsLong = [&](Operation *op) {
    return awaitedBy(op) >= std::max<size_t>(awaitedBy(waiter), 1);
  };
  if (slice.empty() || slice.front() == waiter || llvm::any_of(slice, waitsAsLong))
    return nullptr;
  int64_t allowed = std::max(registers, peakRegisters(block));
  Ops followers = llvm::map_to_vector(slice, [](Operation *op) { return op->getNextNode(); });
  for (Operation *op : slice)
    op->moveBefore(waiter);
  if (peakRegisters(block) <= allowed)
    return slice.front();
  for (auto [op, follower] : llvm::reverse(llvm::zip(slice, followers)))
    op->moveBefore(follower);
  return nullptr;
}

Operation *Filler::fill(Operation *waiter) {
  const Ops products = productsAhead(waiter);
  if (products.empty())
    return nullptr;
  Ops targets = products;
  auto prepare = [&](Value operand) {
    Operation *op = beforeTransposes(operand).getDefiningOp();
    if (op && (hl::isPointwise(op) || isa<hlgpu::SplitOp, hlgpu::RoundOp>(op)) &&
        op->getBlock() == &block && waiter->isBeforeInBlock(op))
      targets.push_back(op);
  };
  // The left operands of later products are kept to fill later waits.
  prepare(cast<hlgpu::MmaOp>(products.front()).getLhs().front());
  for (Operation *product : products)
    prepare(cast<hlgpu::MmaOp>(product).getAcc());
  // The vectors that the result is about to meet can be made early too.
  for (Operation *op = waiter; op != products.front(); op = op->getNextNode())
    if (isa<hl::BroadcastOp>(op))
      targets.push_back(op);
  for (Operation *target : targets)
    if (Operation *first = hoist(target, waiter))
      return first;
  return nullptr;
}

/// With nothing running, the next product goes before whatever it does not need.
Operation *Filler::start(Operation *waiter) {
  Ops products = productsAhead(waiter);
  return products.empty() ? nullptr : hoist(products.front(), waiter);
}

void Filler::run() {
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;) {
    size_t awaited = awaitedBy(op);
    if (Operation *first = awaited ? fill(op) : running.empty() ? start(op) : nullptr) {
      op = first;
      continue;
    }
    running.erase(running.begin(), running.begin() + awaited);
    if (isWgmma(op))
      running.push_back(op);
    op = op->getNextNode();
  }
}

} // namespace tilec
