#include "dialects/hl/access.h"
#include "passes/passes.h"

#include <set>

namespace tilec {

#define GEN_PASS_DEF_INSERTBARRIERS
#include "passes/passes.h.inc"

namespace {

struct Touch {
  bool conflictsWith(const Touch &other) const {
    return tensor == other.tensor && begin < other.end && other.begin < end &&
           (writes || other.writes);
  }
  auto operator<=>(const Touch &) const = default;

  /// Null for shared memory, and the launch for tensor memory.
  Operation *tensor;
  int64_t begin, end;
  bool writes;
};

/// What some thread may have done since the last barrier.
using Touches = std::set<Touch>;

struct InsertBarriers : impl::InsertBarriersBase<InsertBarriers> {
  void runOnKernel() override;
};

} // namespace

static SmallVector<Touch> touchesOf(Operation *op) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto interface = dyn_cast<MemoryEffectOpInterface>(op);
      interface && !isa<hlgpu::AllocOp, hlgpu::QueueStep>(op))
    interface.getEffects(effects);
  SmallVector<Touch> touches;
  for (const MemoryEffects::EffectInstance &effect : effects) {
    if (!effect.getValue())
      continue;
    bool writes = isa<MemoryEffects::Write>(effect.getEffect());
    if (auto alloc = effect.getValue().getDefiningOp<hlgpu::AllocOp>()) {
      // Only the main role reuses a queue's memory, so in any other its mbarriers order everything.
      if (hlgpu::RoleOp role = hlgpu::roleOf(op);
          alloc.isQueue() && role != role.getParentOp().getMainRole())
        continue;
      int64_t offset = alloc.getOffset().value_or(0);
      Operation *memory =
          alloc.getTensorMemory() ? op->getParentOfType<hlgpu::LaunchOp>() : nullptr;
      touches.push_back({memory, offset, offset + alloc.getBytes(), writes});
    } else {
      touches.push_back({hl::argumentOf(effect.getValue()), 0, 1, writes});
    }
  }
  return touches;
}

/// One thread makes an ordered atomic for all. So to the accesses that it orders, it is like a
/// write to every tensor that another tile could write.
static SmallVector<Touch> orderedTouches(hl::AtomicOp atomic) {
  SmallVector<Touch> touches;
  for (auto tensor : atomic->getParentOfType<hl::KernelOp>().getOps<hl::TensorOp>())
    if (tensor.getRole() != hl::Role::Input)
      touches.push_back({tensor, 0, 1, /*writes=*/true});
  return touches;
}

static Touches separate(Block &block, Touches pending);

static Touches separate(scf::ForOp loop, const Touches &before) {
  // The first iteration follows what came before, and the others follow an iteration. Inserting a
  // barrier only shrinks what an iteration leaves behind, so a second pass settles it.
  Touches after = separate(*loop.getBody(), before), carried = after;
  // Instances that share an element of a tensor race whatever is done here, unless they release and
  // acquire, which have barriers of their own.
  if (hl::hasIndependentIterations(loop))
    std::erase_if(carried,
                  [](const Touch &touch) { return isa_and_nonnull<hl::TensorOp>(touch.tensor); });
  carried.insert(before.begin(), before.end());
  after = separate(*loop.getBody(), carried);
  // There may have been no iteration.
  after.insert(before.begin(), before.end());
  return after;
}

/// Moves a drain in front of the last barrier before it, so that the write after it needs no
/// barrier of its own. An MMA must come between the last store and that barrier, or the store would
/// have had no time to finish.
static bool sharesBarrier(hlgpu::DrainOp drain) {
  if (isa_and_nonnull<hlgpu::BarrierOp>(drain->getNextNode()))
    return false;
  Operation *barrier = nullptr;
  for (Operation *op = drain->getPrevNode();
       op && !op->getNumRegions() && !isa<hlgpu::StoreAsyncOp>(op); op = op->getPrevNode()) {
    if (!barrier && isa<hlgpu::BarrierOp>(op))
      barrier = op;
    if (barrier && isa<hlgpu::MmaWaitOp>(op)) {
      drain->moveBefore(barrier);
      return true;
    }
  }
  return false;
}

static Touches separate(Block &block, Touches pending) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto drain = dyn_cast<hlgpu::DrainOp>(op); drain && sharesBarrier(drain))
      continue;
    auto acrossCluster = dyn_cast<hlgpu::ClusterBarrierOp>(op);
    if (isa<hlgpu::BarrierOp>(op))
      pending.clear();
    // It orders only shared memory.
    if (acrossCluster && !acrossCluster.getRelaxed())
      std::erase_if(pending, [](const Touch &touch) { return !touch.tensor; });
    if (acrossCluster)
      continue;
    if (auto loop = dyn_cast<scf::ForOp>(op))
      pending = separate(loop, pending);
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      Touches otherwise = branch.elseBlock() ? separate(*branch.elseBlock(), pending) : pending;
      pending = separate(*branch.thenBlock(), pending);
      pending.merge(otherwise);
    }

    // Asynchronous work must not start while its buffer is in use, but is done only at its wait.
    SmallVector<Touch> touches = touchesOf(&op);
    auto conflicts = [&](const Touch &touch) {
      return llvm::any_of(pending,
                          [&](const Touch &earlier) { return touch.conflictsWith(earlier); });
    };
    auto atomic = dyn_cast<hl::AtomicOp>(op);
    if ((!isa<hlgpu::AsyncWait>(op) && llvm::any_of(touches, conflicts)) ||
        (atomic && atomic.getReleases() && llvm::any_of(orderedTouches(atomic), conflicts))) {
      OpBuilder builder(&op);
      hlgpu::BarrierOp::create(builder, op.getLoc());
      pending.clear();
    }
    if (atomic && atomic.getAcquires())
      touches.append(orderedTouches(atomic));
    for (const Touch &touch : touches)
      if (!isa<hlgpu::AsyncStart>(op) || !touch.writes)
        pending.insert(touch);
  }
  return pending;
}

void InsertBarriers::runOnKernel() {
  getOperation().walk([](hlgpu::RoleOp role) { separate(*role.getBody(), {}); });
}

} // namespace tilec
