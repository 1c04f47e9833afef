#include "passes/analysis/resources.h"

#include "dialects/hl/config.h"
#include "dialects/hl/search.h"

namespace tilec {

Budget::Budget(hlgpu::RoleOp role) : registers(role.getRegisterBudget()) {
  int64_t occupancy = role.getParentOp().getOccupancy();
  sharedBytes = hl::targetOf(role).sharedBytesFor(occupancy);
  modestSharedBytes = hl::targetOf(role).sharedBytes * role.getParentOp().getWarps() / 16;
  tensorBytes = hlgpu::tensorMemoryBytes / occupancy;
}

static int64_t registersHeldBy(Value value) {
  if (!hl::isTile(value) || value.getDefiningOp<hl::SplatOp>())
    return 0;
  auto broadcast = value.getDefiningOp<hl::BroadcastOp>();
  return broadcast ? registersHeldBy(broadcast.getSource()) : hlgpu::registersFor(value);
}

int64_t peakRegisters(Block &block) {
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

namespace {
/// From when to when a buffer is in use, as the main role sees it.
struct Life {
  hlgpu::AllocOp alloc;
  int64_t first, last;
};
} // namespace

/// The op of the main role after which that role knows that `user`, in another role, has finished:
/// its pop of something that the other publishes later. Null if there is none.
static Operation *seenAt(Operation *user, hlgpu::RoleOp main) {
  Operation *op = hlgpu::roleOf(user).getBody()->findAncestorOpInBlock(*user);
  for (; op; op = op->getNextNode())
    if (auto publish = dyn_cast<hlgpu::PublishOp>(op);
        publish && publish.getAfter() == hlgpu::Completion::Mmas)
      for (auto pop : main.getOps<hlgpu::PopOp>())
        if (pop.getBuffer() == publish.getBuffer())
          return pop;
  return nullptr;
}

static SmallVector<Life> livesIn(hlgpu::LaunchOp launch, bool tensorMemory,
                                 ArrayRef<Value> alsoQueues) {
  // In post-order a loop comes after its body, so a use inside one lasts until the loop's end.
  hlgpu::RoleOp main = launch.getMainRole();
  DenseMap<Operation *, int64_t> time;
  main.walk([&](Operation *op) { time[op] = time.size(); });
  SmallVector<Life> lives;
  launch.walk([&](hlgpu::AllocOp alloc) {
    if (alloc.getTensorMemory() != tensorMemory)
      return;
    if (!alloc.isQueue() && hlgpu::roleOf(alloc) != main)
      return lives.push_back({alloc, 0, time[main]});
    bool isQueue = alloc.isQueue() || llvm::is_contained(alsoQueues, alloc.getResult());
    Block *home = isQueue ? main.getBody() : alloc->getBlock();
    int64_t first = isQueue ? 0 : time[alloc], last = first;
    for (Operation *user : alloc->getUsers()) {
      // What a producer does to a slot is over before the slot is popped.
      if (hlgpu::RoleOp role = hlgpu::roleOf(user); role != main && !alloc.isConsumedBy(role))
        continue;
      Operation *seen = hlgpu::roleOf(user) == main ? user : seenAt(user, main);
      last = std::max(last, time[seen ? home->findAncestorOpInBlock(*seen) : main]);
    }
    lives.push_back({alloc, first, last});
  });
  llvm::stable_sort(lives, [](Life a, Life b) { return a.alloc.getBytes() > b.alloc.getBytes(); });
  return lives;
}

/// First fit, largest first. Buffers of at most `privateBytes` share memory with none.
static BufferPlan place(ArrayRef<Life> lives, int64_t privateBytes) {
  BufferPlan plan;
  for (auto [i, next] : llvm::enumerate(lives)) {
    Life life = next;
    int64_t bytes = life.alloc.getBytes();
    SmallVector<std::pair<int64_t, int64_t>> taken;
    for (Life other : lives.take_front(i))
      if (bytes <= privateBytes || (other.first <= life.last && life.first <= other.last))
        taken.emplace_back(plan.offsets[other.alloc], other.alloc.getBytes());
    llvm::sort(taken);
    int64_t offset = 0;
    for (auto [start, size] : taken)
      if (start < offset + bytes)
        offset = std::max<int64_t>(offset, llvm::alignTo(start + size, life.alloc.getAlignment()));
    plan.offsets[life.alloc] = offset;
    plan.bytes = std::max(plan.bytes, offset + bytes);
  }
  return plan;
}

BufferPlan BufferPlan::shared(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues) {
  auto addControlWords = [&](BufferPlan plan) {
    auto take = [&](int64_t words) {
      return std::exchange(plan.bytes, plan.bytes + words * hlgpu::mbarrierBytes);
    };
    for (auto queue : launch.getOps<hlgpu::AllocOp>())
      plan.mbarriers[queue] = take(2 * queue.getSlots());
    if (hl::contains<hlgpu::TensorMmaOp>(launch))
      plan.tensorControl = take(1 + hlgpu::maxMmasInFlight);
    if (launch.getTickets())
      take(1);
    return plan;
  };
  // Reusing memory costs a barrier, which is a poor trade for a small buffer.
  constexpr int64_t smallBytes = 8 << 10, spareBytes = 16 << 10;
  SmallVector<Life> lives = livesIn(launch, false, alsoQueues);
  BufferPlan tight = addControlWords(place(lives, 0));
  BufferPlan roomy = addControlWords(place(lives, smallBytes));
  int64_t limit = Budget(launch.getMainRole()).sharedBytes;
  return roomy.bytes <= std::min(limit, tight.bytes + spareBytes) ? roomy : tight;
}

BufferPlan BufferPlan::tensorMemory(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues) {
  BufferPlan plan = place(livesIn(launch, true, alsoQueues), 0);
  if (plan.bytes)
    plan.bytes = llvm::PowerOf2Ceil(std::max(plan.bytes, 32 * hlgpu::tensorColumnBytes));
  return plan;
}

Shortage shortageOf(hlgpu::LaunchOp launch, ArrayRef<Value> alsoQueues) {
  if (BufferPlan::tensorMemory(launch, alsoQueues).bytes > hlgpu::tensorMemoryBytes)
    return Shortage::TensorMemory;
  if (BufferPlan::shared(launch, alsoQueues).bytes > hl::targetOf(launch).sharedBytes)
    return Shortage::SharedMemory;
  return Shortage::None;
}

} // namespace tilec
