// A warpgroup idles while it waits for a wgmma, and the tensor cores while it works on the result.
// So before each wait go the later MMAs that could start already, and what prepares their
// operands and accumulators.
#include "dialects/hl/transposes.h"
#include "passes/analysis/mmas_in_flight.h"
#include "passes/analysis/resources.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_OVERLAPMMAS
#include "passes/passes.h.inc"

/// Each move takes a walk over the block, so a longer one is left as it is.
constexpr unsigned mostOps = 512;

using Ops = SmallVector<Operation *>;

static bool mustFollow(Operation *later, Operation *earlier) {
  return llvm::any_of(later->getOperands(), [&](Value operand) {
    auto writes = [&](Operation *op) { return hasEffect<MemoryEffects::Write>(op, operand); };
    return operand.getDefiningOp() == earlier ||
           (hlgpu::isBuffer(operand) && llvm::is_contained(earlier->getOperands(), operand) &&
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

/// An MMA may wait for its operand to arrive, so none is taken from past a fetch.
static Ops mmasAhead(Operation *op) {
  Ops mmas;
  for (; op; op = op->getNextNode()) {
    if (op->getNumRegions() || isa<hl::LoadOp, hl::GatherOp, hlgpu::CopyAsyncOp, hlgpu::PushOp>(op))
      break;
    if (isWgmma(op))
      mmas.push_back(op);
  }
  return mmas;
}

namespace {

class Overlapper {
public:
  Overlapper(Block &block, int64_t registers) : block(block), registers(registers) {}
  void run();

private:
  /// Each gives the first op that it has moved before `waiter`, or null.
  Operation *fill(Operation *waiter);
  Operation *start(Operation *waiter);
  Operation *hoist(Operation *target, Operation *waiter);

  Block &block;
  int64_t registers;
  MmasInFlight inFlight;
};

struct OverlapMmas : impl::OverlapMmasBase<OverlapMmas> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      role.walk([&](Block *block) {
        if (llvm::hasNItemsOrLess(*block, mostOps))
          Overlapper(*block, Budget(role).tileRegisters()).run();
      });
    });
  }
};

} // namespace

Operation *Overlapper::hoist(Operation *target, Operation *waiter) {
  Ops slice = sliceFrom(waiter, target);
  auto waitsAsLong = [&](Operation *op) {
    return inFlight.awaitedBy(op) >= std::max<size_t>(inFlight.awaitedBy(waiter), 1);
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

Operation *Overlapper::fill(Operation *waiter) {
  const Ops mmas = mmasAhead(waiter);
  if (mmas.empty())
    return nullptr;
  Ops targets = mmas;
  auto prepare = [&](Value operand) {
    Operation *op = hl::beforeTransposes(operand).getDefiningOp();
    if (op && (hl::isPointwise(op) || isa<hlgpu::SplitOp, hlgpu::RoundOp>(op)) &&
        op->getBlock() == &block && waiter->isBeforeInBlock(op))
      targets.push_back(op);
  };
  // The left operands of later MMAs are kept to fill later waits.
  prepare(cast<hlgpu::MmaOp>(mmas.front()).getLhs().front());
  for (Operation *mma : mmas)
    prepare(cast<hlgpu::MmaOp>(mma).getAcc());
  // The vectors that the result is about to meet can be made early too.
  for (Operation *op = waiter; op != mmas.front(); op = op->getNextNode())
    if (isa<hl::BroadcastOp>(op))
      targets.push_back(op);
  for (Operation *target : targets)
    if (Operation *first = hoist(target, waiter))
      return first;
  return nullptr;
}

/// With nothing running, the next MMA goes before whatever it does not need.
Operation *Overlapper::start(Operation *waiter) {
  Ops mmas = mmasAhead(waiter);
  return mmas.empty() ? nullptr : hoist(mmas.front(), waiter);
}

void Overlapper::run() {
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;) {
    size_t awaited = inFlight.awaitedBy(op);
    if (Operation *first = awaited ? fill(op) : inFlight.running.empty() ? start(op) : nullptr) {
      op = first;
      continue;
    }
    inFlight.finish(awaited);
    inFlight.pass(op);
    op = op->getNextNode();
  }
}

} // namespace tilec
