#include "passes/analysis/facts.h"
#include "passes/passes.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace tilec {

#define GEN_PASS_DEF_UNROLLLOOPS
#include "passes/passes.h.inc"

/// The factors of nested loops multiply, and so would the time to compile them.
constexpr int64_t maxUnrolledOps = 2048;

namespace {
struct UnrollLoops : impl::UnrollLoopsBase<UnrollLoops> {
  void runOnKernel() override {
    getOperation().walk([&](scf::ForOp loop) {
      auto config = hl::configOf<hl::LoopConfigAttr>(loop);
      if (!config)
        return;
      int64_t factor = std::min(config.getUnroll(), Facts().maxIterations(loop));
      hl::setConfig(loop,
                    hl::LoopConfigAttr::get(&getContext(), config.getStages(), /*unroll=*/1,
                                            config.getWarpSpecialize(), config.getMultiBuffer(),
                                            config.getDefaultStages()));
      int64_t ops = 0;
      loop.walk([&](Operation *) { ++ops; });
      if (int64_t most = std::max<int64_t>(maxUnrolledOps / ops, 1); factor > most) {
        emitRemark(loop.getLoc()) << "this loop is unrolled by " << most << ", not " << factor
                                  << ": its body would pass " << maxUnrolledOps << " operations";
        factor = most;
      }
      if (factor > 1 && failed(loopUnrollByFactor(loop, factor)))
        emitRemark(loop.getLoc()) << "this loop is not unrolled: its bounds do not allow it";
    });
  }
};
} // namespace

} // namespace tilec
