#include "config/target.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_OVERLAPLAUNCHES
#include "passes/passes.h.inc"

namespace {
struct OverlapLaunches : impl::OverlapLaunchesBase<OverlapLaunches> {
  using Base::Base;

  void runOnOperation() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      launch.setOverlaps(Target::named(arch).overlapsLaunches);
  }
};
} // namespace

} // namespace tilec
