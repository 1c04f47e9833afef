#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_OVERLAPLAUNCHES
#include "passes/passes.h.inc"

namespace {
struct OverlapLaunches : impl::OverlapLaunchesBase<OverlapLaunches> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      launch.setOverlaps(getTarget().overlapsLaunches);
  }
};
} // namespace

} // namespace tilec
