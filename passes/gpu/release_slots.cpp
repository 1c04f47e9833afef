#include "passes/analysis/mmas_in_flight.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_RELEASESLOTS
#include "passes/passes.h.inc"

/// The MMAs of one iteration are waited for at the end of the next, or else just after the loop,
/// and their slots are released in the same two places.
static void releaseLate(ArrayRef<hlgpu::PopOp> pops, scf::ForOp loop) {
  OpBuilder b(loop.getBody()->getTerminator());
  auto releaseIfPastFirst = [&](Value iteration) {
    for (hlgpu::PopOp pop : pops) {
      Value enabled = arith::CmpIOp::create(b, pop.getLoc(), arith::CmpIPredicate::slt,
                                            loop.getLowerBound(), iteration);
      hlgpu::ReleaseOp::create(b, pop.getLoc(), pop.getBuffer(), hlgpu::Completion::Threads,
                               enabled);
    }
  };
  releaseIfPastFirst(loop.getInductionVar());
  b.setInsertionPointAfter(loop->getNextNode());
  releaseIfPastFirst(loop.getUpperBound());
}

/// `waits` has, for each MMA of the pop's block, the wait after which it is sure to be done.
static void release(hlgpu::PopOp pop, const DenseMap<Operation *, Operation *> &waits) {
  Block *block = pop->getBlock();
  Operation *last = pop;
  auto after = hlgpu::Completion::Threads;
  for (Operation *user : pop->getUsers()) {
    if (isa<hlgpu::TensorMmaOp>(user) && !startsAwaitedMma(user))
      after = hlgpu::Completion::Mmas;
    Operation *end = waits.lookup_or(user, block->findAncestorOpInBlock(*user));
    // A loop whose MMAs run on is done with the slot only at the wait that follows it.
    if (end->getNumRegions() && isa<hlgpu::MmaWaitOp>(end->getNextNode()))
      end = end->getNextNode();
    if (last->isBeforeInBlock(end))
      last = end;
  }
  // A release after the threads' own reads costs a fence. Releases are therefore put off, so that
  // one fence serves several of them, or a barrier in between serves instead.
  Operation *end = block->getTerminator();
  if (Operation *wait = end->getPrevNode(); isa<hlgpu::MmaWaitOp>(wait) && wait != last)
    end = wait;
  while (hlgpu::isReadByThreads(pop.getBuffer(), hlgpu::roleOf(pop)) &&
         last->getNextNode() != end && !last->getNextNode()->getNumRegions() &&
         !isa<hlgpu::PushOp>(last->getNextNode()))
    last = last->getNextNode();
  OpBuilder b(last->getNextNode());
  hlgpu::ReleaseOp::create(b, pop.getLoc(), pop.getBuffer(), after, nullptr);
}

/// Whether the producer may need the slot again. Outside any loop it does only where the pop is an
/// iteration that has been peeled off, under the condition that there is one.
static bool isWaitedFor(hlgpu::PopOp pop) {
  return pop->getParentOfType<scf::ForOp>() ||
         (isa<scf::IfOp>(pop->getParentOp()) &&
          llvm::count_if(pop.getBuffer().getUsers(), llvm::IsaPred<hlgpu::PopOp>) > 1);
}

static void releaseSlots(Block &block) {
  MmasInFlight mmas;
  DenseMap<Operation *, Operation *> waits;
  for (Operation &op : block) {
    if (auto wait = dyn_cast<hlgpu::MmaWaitOp>(op); wait && mmas.running.size() > wait.getPending())
      for (Operation *mma : mmas.finish(mmas.running.size() - wait.getPending()))
        waits[mma] = wait;
    mmas.pass(&op);
  }
  SmallVector<Value> inUse = buffersOf(mmas.running);
  auto isLate = [&](hlgpu::PopOp pop) { return llvm::is_contained(inUse, pop.getBuffer()); };
  auto pops = llvm::to_vector(block.getOps<hlgpu::PopOp>());
  if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp()); loop && llvm::any_of(pops, isLate))
    releaseLate(llvm::filter_to_vector(pops, isLate), loop);
  for (hlgpu::PopOp pop : pops)
    if (!isLate(pop) && isWaitedFor(pop))
      release(pop, waits);
}

namespace {
struct ReleaseSlots : impl::ReleaseSlotsBase<ReleaseSlots> {
  void runOnKernel() override {
    getOperation().walk([](Block *block) { releaseSlots(*block); });
  }
};
} // namespace

} // namespace tilec
