// With three slots, a loop that copies a tile, waits for it and reads it becomes
//
//   copy iterations 0 and 1
//   for i: copy iteration i + 2 to the slot that iteration i - 1 read; wait for iteration i; read
//   it
//
// A load into registers is made one iteration early, and carried. So is each load that its address
// depends on: if x[a[b[i]]] is copied for iteration i + 2, a is read for i + 3 and b for i + 4.
#include "passes/gpu/lookahead.h"
#include "passes/passes.h"

#include <mlir/IR/PatternMatch.h>

namespace tilec {

#define GEN_PASS_DEF_PIPELINELOOPS
#include "passes/passes.h.inc"

namespace {

/// Makes the loads of one loop for its later iterations.
class Pipeliner {
public:
  explicit Pipeliner(scf::ForOp loop) : b(loop.getLoc(), loop), loop(loop) {}
  void pipelineCopies(hlgpu::WaitOp wait, int64_t slots);
  void pipelinePushes();
  void pipelineRegisterLoads();

private:
  Value i64(int64_t value) { return hl::constantI64(b, b.getLoc(), value); }
  SmallVector<Operation *> cloneAhead(ArrayRef<Operation *> loads, Value from, Value iterations);
  Value addPrologue(int64_t iterations, function_ref<void(Value)> copy);
  /// Has the loop carry more values. `next` gives their new values from their current ones.
  ValueRange carry(ValueRange inits, function_ref<SmallVector<Value>(ValueRange)> next);

  ImplicitLocOpBuilder b;
  scf::ForOp loop;
};

} // namespace

/// Clones of `loads` for the iteration that comes `iterations` after `from`. A copy is enabled only
/// if there is one. A load into registers then repeats the last.
SmallVector<Operation *> Pipeliner::cloneAhead(ArrayRef<Operation *> loads, Value from,
                                               Value iterations) {
  Value later = b.createOrFold<arith::AddIOp>(
      from, b.createOrFold<arith::MulIOp>(loop.getStep(), iterations));
  Value exists =
      b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, later, loop.getUpperBound());
  // Keeping the number within the loop's own keeps its bounds checks provably idle.
  Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), i64(1));
  IRMapping mapping;
  mapping.map(loop.getInductionVar(),
              b.createOrFold<arith::MinSIOp>(later, b.createOrFold<arith::MaxSIOp>(last, i64(0))));
  Slice slice(loop);
  for (Operation *load : loads)
    slice.addAddress(load);
  slice.clone(b, mapping);
  return llvm::map_to_vector(loads, [&](Operation *load) {
    Operation *clone = b.clone(*load, mapping);
    enableOnlyIf(b, clone, exists);
    return clone;
  });
}

/// Has `copy` make the copies for the first `iterations`, and gives that number as a value. A loop
/// of its own keeps the code from growing with the stages.
Value Pipeliner::addPrologue(int64_t iterations, function_ref<void(Value)> copy) {
  b.setInsertionPoint(loop);
  Value zero = i64(0), count = i64(iterations), one = i64(1);
  auto prologue = scf::ForOp::create(b, zero, count, one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(prologue.getBody());
  copy(prologue.getInductionVar());
  return count;
}

ValueRange Pipeliner::carry(ValueRange inits, function_ref<SmallVector<Value>(ValueRange)> next) {
  IRRewriter rewriter(b);
  auto yield = [&](OpBuilder &builder, Location, ArrayRef<BlockArgument> current) {
    b.setInsertionPoint(builder.getBlock(), builder.getInsertionPoint());
    return next(current);
  };
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, inits, false, yield));
  return loop.getRegionIterArgs().take_back(inits.size());
}

namespace {
/// An iteration's copies, by whether they follow its wait, follow its last write, or end it.
struct Batches {
  SmallVector<Operation *> early, middle = {}, late = {};
};
} // namespace

/// A warp stalls once a few of its copies are queued, and its reads queue behind them. So where an
/// iteration has a second barrier, the copies that can follow it at the cost of no barrier more do,
/// in two batches.
static Batches spread(ArrayRef<Operation *> copies, Operation *lastWrite) {
  auto bufferOf = [](Operation *copy) { return cast<hlgpu::CopyAsyncOp>(copy).getBuffer(); };
  auto bytesOf = [&](Operation *copy) { return hlgpu::allocOf(bufferOf(copy)).getSlotBytes(); };
  auto isDone = [&](Operation *user) {
    return isa<hlgpu::CopyAsyncOp>(user) ||
           (user->getBlock() == lastWrite->getBlock() && user->isBeforeInBlock(lastWrite));
  };
  auto largestFirst = llvm::to_vector(copies);
  llvm::stable_sort(largestFirst,
                    [&](Operation *a, Operation *b) { return bytesOf(a) > bytesOf(b); });
  int64_t room = llvm::sum_of(llvm::map_range(copies, bytesOf)) / 2;
  Batches batches;
  for (Operation *copy : largestFirst) {
    if (!llvm::all_of(bufferOf(copy).getUsers(), isDone)) {
      batches.early.push_back(copy);
    } else if (bytesOf(copy) > room) {
      batches.middle.push_back(copy);
    } else {
      room -= bytesOf(copy);
      batches.late.push_back(copy);
    }
  }
  return batches.late.empty() ? Batches{llvm::to_vector(copies)} : batches;
}

/// Arithmetic just before the loop may wait for a load, and so would hold up the first copies.
static void sinkArithmeticPast(Operation *prologue) {
  auto isLater = [&](Operation *user) {
    return prologue->isBeforeInBlock(prologue->getBlock()->findAncestorOpInBlock(*user));
  };
  for (Operation *op = prologue->getPrevNode(), *before = nullptr; op; op = before) {
    before = op->getPrevNode();
    if (isa<hlgpu::AllocOp>(op))
      continue;
    if (op->getNumRegions() || !isMemoryEffectFree(op))
      return;
    if (llvm::all_of(op->getUsers(), isLater))
      op->moveAfter(prologue);
  }
}

/// `cp.async` finishes in groups, one for each iteration, so the loop itself counts the slots.
void Pipeliner::pipelineCopies(hlgpu::WaitOp wait, int64_t slots) {
  auto copies = llvm::to_vector_of<Operation *>(loop.getOps<hlgpu::CopyAsyncOp>());
  auto i32 = [&](int64_t value) -> Value { return arith::ConstantIntOp::create(b, value, 32); };
  auto copyAhead = [&](ArrayRef<Operation *> some, Value from, Value iterations, Value slot) {
    for (Operation *copy : cloneAhead(some, from, iterations))
      cast<hlgpu::CopyAsyncOp>(copy).getSlotMutable().assign(slot);
  };
  Value ahead = addPrologue(slots - 1, [&](Value iterations) {
    copyAhead(copies, loop.getLowerBound(), iterations,
              arith::TruncIOp::create(b, b.getI32Type(), iterations));
    hlgpu::CommitOp::create(b);
  });
  sinkArithmeticPast(loop->getPrevNode());

  // The last batch is issued while the iteration's last MMAs run, and before its slots are
  // released.
  Operation *end = loop.getBody()->getTerminator();
  while (isa<hlgpu::MmaWaitOp, hlgpu::ReleaseOp>(end->getPrevNode()))
    end = end->getPrevNode();
  ValueRange carried = carry({i32(0), i32(slots - 1)}, [&](ValueRange current) {
    b.setInsertionPoint(end);
    Value next = arith::AddIOp::create(b, current[0], i32(1));
    Value wraps = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, next, i32(slots));
    return SmallVector<Value>{arith::SelectOp::create(b, wraps, i32(0), next), current[0]};
  });
  Value readSlot = carried[0], freeSlot = carried[1];
  for (Value buffer : wait.getBuffers())
    for (Operation *user : llvm::to_vector(buffer.getUsers()))
      if (!isa<hlgpu::CopyAsyncOp>(user))
        hlgpu::useSlot(user, buffer, readSlot);

  wait.setPending(slots - 2);
  // With two slots, the next iteration would wait for a later copy at once.
  auto writes = llvm::filter_to_vector(loop.getOps<hlgpu::WriteOp>(), [](hlgpu::WriteOp write) {
    return !hlgpu::isInTensorMemory(write.getBuffer());
  });
  Batches batches = slots > 2 && !writes.empty() ? spread(copies, writes.back()) : Batches{copies};
  b.setInsertionPointAfter(wait);
  copyAhead(batches.early, loop.getInductionVar(), ahead, freeSlot);
  if (!batches.late.empty()) {
    b.setInsertionPointAfter(writes.back());
    copyAhead(batches.middle, loop.getInductionVar(), ahead, freeSlot);
    b.setInsertionPoint(end);
    copyAhead(batches.late, loop.getInductionVar(), ahead, freeSlot);
  }
  hlgpu::CommitOp::create(b);
  for (Operation *copy : copies)
    copy->erase();
}

/// A push waits for the release of the iteration before. Where that comes only at the end of this
/// iteration, so does the push.
void Pipeliner::pipelinePushes() {
  std::map<std::pair<int64_t, bool>, SmallVector<Operation *>> groups;
  for (auto push : loop.getOps<hlgpu::PushOp>()) {
    auto isLate = [&](hlgpu::ReleaseOp release) {
      return release.getBuffer() == push.getBuffer() && release.getEnabled();
    };
    hlgpu::AllocOp queue = hlgpu::allocOf(push.getBuffer());
    if (queue.getSlots() > 1 && queue.isConsumedBy(hlgpu::roleOf(loop)) && !lookaheadObstacle(push))
      groups[{queue.getSlots(), llvm::any_of(loop.getOps<hlgpu::ReleaseOp>(), isLate)}].push_back(
          push);
  }
  for (auto &[how, pushes] : groups) {
    auto [slots, isLate] = how;
    Value ahead = addPrologue(
        slots - 1, [&](Value iterations) { cloneAhead(pushes, loop.getLowerBound(), iterations); });
    b.setInsertionPoint(isLate ? loop.getBody()->getTerminator() : &loop.getBody()->front());
    cloneAhead(pushes, loop.getInductionVar(), ahead);
    for (Operation *push : pushes)
      push->erase();
  }
}

/// The last load goes first. The loads that its address needs are cloned with it, marks and all, so
/// each of those then moves one iteration further still.
void Pipeliner::pipelineRegisterLoads() {
  for (;;) {
    Operation *load = nullptr;
    loop.walk([&](hl::Access each) {
      if (loopOf(each) == loop && hlgpu::transportOf(each) == hlgpu::Transport::Registers)
        load = each;
    });
    if (!load)
      return;
    load->removeAttr(hlgpu::TransportChoiceAttr::key);
    if (lookaheadObstacle(cast<hl::Access>(load)))
      continue;
    b.setInsertionPoint(loop);
    Operation *first = cloneAhead(load, loop.getLowerBound(), i64(0)).front();
    b.setInsertionPoint(loop.getBody()->findAncestorOpInBlock(*load));
    Operation *next = cloneAhead(load, loop.getInductionVar(), i64(1)).front();
    load->replaceAllUsesWith(carry(
        first->getResults(), [&](ValueRange) { return SmallVector<Value>(next->getResults()); }));
    eraseDeadOps(loop);
  }
}

/// A queue's memory is set aside from the start, so a push outside loops need not wait for any.
static void pushBeforeLoops(hlgpu::RoleOp role) {
  auto loops = llvm::make_filter_range(role.getOps<scf::ForOp>(), hl::isTunedLoop);
  if (loops.empty())
    return;
  Operation *first = *loops.begin();
  for (auto push : llvm::to_vector(role.getOps<hlgpu::PushOp>())) {
    if (push->isBeforeInBlock(first) ||
        llvm::count_if(push.getBuffer().getUsers(), llvm::IsaPred<hlgpu::PushOp>) > 1)
      continue;
    Slice slice(role);
    slice.addAddress(push);
    auto later = llvm::filter_to_vector(slice.getOps(), [&](Operation *op) {
      return op->getParentOp() == role && !op->isBeforeInBlock(first);
    });
    if (llvm::any_of(later, [](Operation *op) { return op->getNumRegions() || !isPure(op); }))
      continue;
    llvm::sort(later, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
    later.push_back(push);
    for (Operation *op : later)
      op->moveBefore(first);
  }
}

static void pipelineLoops(hlgpu::RoleOp role) {
  SmallVector<scf::ForOp> loops;
  role.walk([&](scf::ForOp loop) { loops.push_back(loop); });
  role.walk([](hlgpu::WaitOp wait) {
    if (OpBuilder b(wait);
        wait.getBuffers().empty() || hlgpu::allocOf(wait.getBuffers().front()).getSlots() == 1)
      hlgpu::CommitOp::create(b, wait.getLoc());
  });
  for (scf::ForOp loop : llvm::make_filter_range(loops, hl::isTunedLoop)) {
    Pipeliner pipeliner(loop);
    for (auto wait : llvm::to_vector(loop.getOps<hlgpu::WaitOp>()))
      if (int64_t slots = hlgpu::allocOf(wait.getBuffers().front()).getSlots(); slots > 1)
        pipeliner.pipelineCopies(wait, slots);
    pipeliner.pipelinePushes();
    pipeliner.pipelineRegisterLoads();
  }
  pushBeforeLoops(role);
  if (!loops.empty())
    eraseUnneeded(role);
}

namespace {
struct PipelineLoops : impl::PipelineLoopsBase<PipelineLoops> {
  void runOnKernel() override { getOperation().walk(pipelineLoops); }
};
} // namespace

} // namespace tilec
