// A loop that only accumulates keeps the tensor cores busy from one iteration into the next:
//
//   for i: start MMA i; wait for MMA i - 1
//   wait for the last MMA
#include "dialects/hl/transposes.h"
#include "passes/analysis/mmas_in_flight.h"
#include "passes/gpu/mma_rules.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_INSERTMMAWAITS
#include "passes/passes.h.inc"

/// Waits until at most `pending` MMAs run, and has the users of `tiles` take what the wait gives.
static void createWait(OpBuilder &b, ArrayRef<Operation *> mmas, int64_t pending,
                       ValueRange tiles) {
  hl::Engine engine = isWgmma(mmas.front()) ? hl::Engine::Wgmma : hl::Engine::Tcgen05;
  auto wait = hlgpu::MmaWaitOp::create(b, mmas.back()->getLoc(), tiles.getTypes(), engine, pending,
                                       buffersOf(mmas), tiles);
  for (auto [tile, result] : llvm::zip(tiles, wait.getResults()))
    tile.replaceAllUsesExcept(result, wait);
}

static void waitForOldest(OpBuilder &b, MmasInFlight &mmas, size_t count) {
  SmallVector<Value> tiles;
  for (Operation *mma : ArrayRef(mmas.running).take_front(count))
    if (!llvm::is_contained(mmas.running, continuationOf(mma)))
      llvm::append_range(tiles, mma->getResults());
  SmallVector<Operation *> finished = mmas.finish(count);
  createWait(b, finished, mmas.running.size(), tiles);
}

/// Whether `op` uses an accumulator that the iteration before has waited for. ptxas forgets that
/// wait. Unless this iteration has had one too, even one that lets every MMA run on, ptxas adds its
/// own for all that are running.
static bool usesCarriedAccumulator(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  return loop && llvm::any_of(op->getOperands(), [&](Value operand) {
           auto carried = dyn_cast<BlockArgument>(operand);
           OpOperand *yielded = carried ? loop.getTiedLoopYieldedValue(carried) : nullptr;
           Operation *source =
               yielded ? hl::beforeTransposes(yielded->get()).getDefiningOp() : nullptr;
           return source && isWgmma(source);
         });
}

/// Whether all of an iteration's MMAs, which are `running`, may go on while the next starts its
/// own.
static bool canRunOn(scf::ForOp loop, ArrayRef<Operation *> running) {
  if (!hl::isTunedLoop(loop) || running.empty() || 2 * std::ssize(running) > hlgpu::maxMmasInFlight)
    return false;
  // The next iteration must leave what the MMAs use alone.
  auto isUndisturbed = [&](Value buffer) {
    hlgpu::AllocOp alloc = hlgpu::allocOf(buffer);
    bool hasOtherSlots = alloc.isQueue() && alloc.getSlots() > 1;
    auto isHarmless = [&](Operation *user) {
      if (isa<hlgpu::PopOp, hlgpu::ReadOp>(user) && user->getParentOp() == loop)
        return hasOtherSlots;
      return !loop->isAncestor(user) || isa<hlgpu::PushOp>(user) ||
             llvm::is_contained(running, user);
    };
    return loop.isDefinedOutsideOfLoop(buffer) && llvm::all_of(buffer.getUsers(), isHarmless);
  };
  auto isOnlyCarried = [&](Operation *op) {
    auto mma = dyn_cast<hlgpu::MmaOp>(op);
    if (!mma || !mma.getLeft().isBuffer())
      return !mma;
    if (llvm::is_contained(running, mma.getAcc().getDefiningOp()))
      return true;
    while (Operation *next = continuationOf(op))
      op = next;
    auto carried = dyn_cast<BlockArgument>(mma.getAcc());
    return carried && carried.getOwner() == loop.getBody() && carried.hasOneUse() &&
           op->hasOneUse() && loop.getTiedLoopYieldedValue(carried)->get() == op->getResult(0);
  };
  return llvm::all_of(buffersOf(running), isUndisturbed) && llvm::all_of(running, isOnlyCarried);
}

static void waitOneIterationLate(OpBuilder &b, scf::ForOp loop, ArrayRef<Operation *> running) {
  createWait(b, running, running.size(), {});
  SmallVector<Value> accumulators;
  for (auto [yielded, result] : llvm::zip(loop.getYieldedValues(), loop.getResults()))
    if (llvm::is_contained(running, yielded.getDefiningOp()))
      accumulators.push_back(result);
  b.setInsertionPointAfter(loop);
  createWait(b, running, 0, accumulators);
}

static void insertWaits(Block &block) {
  OpBuilder b(block.getParentOp());
  auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
  MmasInFlight mmas;
  bool hasWaited = false;
  for (Operation &op : block) {
    b.setInsertionPoint(&op);
    if (loop && isa<scf::YieldOp>(op) && !hasWaited && canRunOn(loop, mmas.running))
      return waitOneIterationLate(b, loop, mmas.running);
    if (size_t count = mmas.awaitedBy(&op)) {
      waitForOldest(b, mmas, count);
      hasWaited = true;
    }
    if (!startsAwaitedMma(&op) && !mmas.running.empty() && !hasWaited &&
        usesCarriedAccumulator(&op))
      createWait(b, mmas.running, mmas.running.size(), {});
    if (auto mma = dyn_cast<hlgpu::TensorMmaOp>(op))
      mma.setCommits(startsAwaitedMma(mma));
    mmas.pass(&op);
  }
  b.setInsertionPointToEnd(&block);
  if (!mmas.running.empty())
    waitForOldest(b, mmas, mmas.running.size());
}

namespace {
struct InsertMmaWaits : impl::InsertMmaWaitsBase<InsertMmaWaits> {
  void runOnKernel() override {
    getOperation().walk([](Block *block) { insertWaits(*block); });
  }
};
} // namespace

} // namespace tilec
