#include "passes/analysis/shared_plan.h"

namespace tilec {

namespace {
struct Life {
  hlgpu::AllocOp alloc;
  int64_t first, last;
};
} // namespace

static SmallVector<Life> livesIn(hlgpu::LaunchOp launch) {
  // In post-order a loop comes after its body, so a use inside one lasts until the loop's end.
  DenseMap<Operation *, int64_t> time;
  launch.walk([&](Operation *op) { time[op] = time.size(); });
  SmallVector<Life> lives;
  launch.walk([&](hlgpu::AllocOp alloc) {
    Life &life = lives.emplace_back(Life{alloc, time[alloc], time[alloc]});
    for (Operation *user : alloc->getUsers())
      life.last = std::max(life.last, time[alloc->getBlock()->findAncestorOpInBlock(*user)]);
  });
  llvm::stable_sort(lives, [](Life a, Life b) { return a.alloc.getBytes() > b.alloc.getBytes(); });
  return lives;
}

/// First fit, largest first. Buffers of at most `privateBytes` share memory with none.
static SharedPlan place(ArrayRef<Life> lives, int64_t privateBytes) {
  // A swizzle assumes that the buffer starts at the first bank.
  constexpr int64_t alignment = 128;
  SharedPlan plan;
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
        offset = std::max<int64_t>(offset, llvm::alignTo(start + size, alignment));
    plan.offsets[life.alloc] = offset;
    plan.bytes = std::max(plan.bytes, offset + bytes);
  }
  return plan;
}

SharedPlan SharedPlan::of(hlgpu::LaunchOp launch, int64_t limit) {
  // Reusing memory costs a barrier, which is a poor trade for a small buffer.
  constexpr int64_t smallBytes = 8 << 10, spareBytes = 16 << 10;
  SmallVector<Life> lives = livesIn(launch);
  SharedPlan tight = place(lives, 0), roomy = place(lives, smallBytes);
  return roomy.bytes <= std::min(limit, tight.bytes + spareBytes) ? roomy : tight;
}

} // namespace tilec
