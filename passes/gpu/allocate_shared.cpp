#include "passes/analysis/resources.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_ALLOCATESHARED
#include "passes/passes.h.inc"

static void remarkOnRequests(hlgpu::LaunchOp launch, const Target &target) {
  int64_t wanted = launch.getOccupancy();
  Budget budget(launch.getMainRole());
  auto remark = [&] {
    return emitRemark(launch.getLoc())
           << "an occupancy of " << wanted << " is out of reach: each CTA needs ";
  };
  if (int64_t bytes = *launch.getSharedBytes(); bytes > budget.sharedBytes)
    remark() << bytes << " bytes of shared memory";
  else if (int64_t columns = launch.getTensorColumns();
           columns * hlgpu::tensorColumnBytes > budget.tensorBytes)
    remark() << columns << " columns of tensor memory";
  else if (launch.getThreads() * wanted > int64_t{32} * target.warpsPerSm)
    remark() << launch.getThreads() << " threads";
  // Registers are handed out in eights.
  if (int64_t asked = launch.getMaxRegisters().value_or(0); budget.registers < (asked & ~7))
    emitRemark(launch.getLoc()) << "maxnreg is " << budget.registers << ", not " << asked
                                << ": that is all there is for " << launch.getWarps()
                                << " warps at an occupancy of " << wanted;
}

static LogicalResult apply(const BufferPlan &plan, int64_t limit, StringRef memory,
                           const Target &target) {
  if (plan.bytes > limit) {
    auto largest = cast<hlgpu::AllocOp>(plan.offsets.front().first);
    return emitError(largest.getLoc())
           << "the kernel needs " << plan.bytes << " bytes of " << memory << " memory, "
           << largest.getBytes() << " of them for a tile here, but " << target.arch << " has "
           << limit << ": use smaller block_sizes";
  }
  for (auto [alloc, offset] : plan.offsets)
    cast<hlgpu::AllocOp>(alloc).setOffset(offset);
  return success();
}

namespace {
struct AllocateShared : impl::AllocateSharedBase<AllocateShared> {
  void runOnKernel() override {
    const Target &target = getTarget();
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      BufferPlan shared = BufferPlan::shared(launch);
      BufferPlan tensor = BufferPlan::tensorMemory(launch);
      if (failed(apply(shared, target.sharedBytes, "shared", target)) ||
          failed(apply(tensor, hlgpu::tensorMemoryBytes, "tensor", target)))
        return signalPassFailure();
      launch.setSharedBytes(shared.bytes);
      launch.setTensorControl(shared.tensorControl);
      for (auto [queue, offset] : shared.mbarriers)
        cast<hlgpu::AllocOp>(queue).setMbarriers(offset);
      if (tensor.bytes)
        launch.setTensorColumns(tensor.bytes / hlgpu::tensorColumnBytes);
      remarkOnRequests(launch, target);
    }
  }
};
} // namespace

} // namespace tilec
