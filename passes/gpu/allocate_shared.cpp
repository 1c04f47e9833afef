#include "config/target.h"
#include "passes/analysis/shared_plan.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_ALLOCATESHARED
#include "passes/passes.h.inc"

namespace {
struct AllocateShared : impl::AllocateSharedBase<AllocateShared> {
  using Base::Base;

  void runOnOperation() override {
    const Target &target = Target::named(arch);
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      SharedPlan plan = SharedPlan::of(launch, target.sharedBytes);
      if (plan.bytes > target.sharedBytes) {
        auto largest = cast<hlgpu::AllocOp>(plan.offsets.front().first);
        emitError(largest.getLoc())
            << "the kernel needs " << plan.bytes << " bytes of shared memory, "
            << largest.getBytes() << " of them for a tile here, but " << target.arch << " has "
            << target.sharedBytes << ": use smaller block_sizes";
        return signalPassFailure();
      }
      for (auto [alloc, offset] : plan.offsets)
        cast<hlgpu::AllocOp>(alloc).setOffset(offset);
      launch.setSharedBytes(plan.bytes);
    }
  }
};
} // namespace

} // namespace tilec
