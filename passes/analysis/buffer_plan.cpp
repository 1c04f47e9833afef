#include "passes/analysis/buffer_plan.h"

namespace tilec {

namespace {
struct Life {
  hlgpu::AllocOp alloc;
  int64_t first, last;
};
} // namespace

/// The other warps learn that a role's product is done when they pop its accumulator.
static Operation *seenAt(Operation *user) {
  auto mma = dyn_cast<hlgpu::TensorMmaOp>(user);
  if (!mma || !mma.getAccSlot())
    return user;
  return *llvm::find_if(mma.getAcc().getUsers(), llvm::IsaPred<hlgpu::PopOp>);
}

static SmallVector<Life> livesIn(hlgpu::LaunchOp launch, bool tensorMemory) {
  // In post-order a loop comes after its body, so a use inside one lasts until the loop's end.
  DenseMap<Operation *, int64_t> time;
  launch.walk([&](Operation *op) { time[op] = time.size(); });
  SmallVector<Life> lives;
  launch.walk([&](hlgpu::AllocOp alloc) {
    if (alloc.getTensorMemory() != tensorMemory)
      return;
    Life &life = lives.emplace_back(Life{alloc, alloc.getQueue() ? 0 : time[alloc], time[alloc]});
    for (Operation *user : alloc->getUsers())
      life.last =
          std::max(life.last, time[alloc->getBlock()->findAncestorOpInBlock(*seenAt(user))]);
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

BufferPlan BufferPlan::shared(hlgpu::LaunchOp launch, int64_t limit) {
  // Reusing memory costs a barrier, which is a poor trade for a small buffer.
  constexpr int64_t smallBytes = 8 << 10, spareBytes = 16 << 10;
  SmallVector<Life> lives = livesIn(launch, false);
  BufferPlan tight = place(lives, 0), roomy = place(lives, smallBytes);
  int64_t control = ControlBlock(launch).bytes;
  BufferPlan plan =
      roomy.bytes <= std::min(limit - control, tight.bytes + spareBytes) ? roomy : tight;
  plan.bytes += control;
  return plan;
}

BufferPlan BufferPlan::tensorMemory(hlgpu::LaunchOp launch) {
  BufferPlan plan = place(livesIn(launch, true), 0);
  if (plan.bytes)
    plan.bytes = llvm::PowerOf2Ceil(std::max(plan.bytes, 32 * hlgpu::tensorColumnBytes));
  return plan;
}

ControlBlock::ControlBlock(hlgpu::LaunchOp launch) {
  auto take = [&](int64_t words) { return std::exchange(bytes, bytes + words * wordBytes); };
  bool hasTensorMemory = false;
  launch.walk([&](Operation *op) {
    auto alloc = dyn_cast<hlgpu::AllocOp>(op);
    if (alloc && alloc.getQueue() && !alloc.getTensorMemory())
      queues[op] = take(2 * alloc.getSlots());
    auto mma = dyn_cast<hlgpu::MmaOp>(op);
    hasTensorMemory |= mma ? hlgpu::rulesOf(mma.getEngine()).accumulatesInTensorMemory()
                           : isa<hlgpu::TensorMmaOp>(op);
  });
  if (hasTensorMemory) {
    tensorAddress = take(1);
    products = take(maxProducts);
    // Rings are sized before it is known whether there will be a queue of two accumulators.
    int64_t sums = take(2 * 2);
    for (auto alloc : launch.getOps<hlgpu::AllocOp>())
      if (alloc.getQueue() && alloc.getTensorMemory())
        queues[alloc] = sums;
  }
}

} // namespace tilec
