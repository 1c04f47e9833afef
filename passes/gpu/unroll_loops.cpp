#include "passes/analysis/facts.h"
#include "passes/passes.h"

#include <mlir/Dialect/SCF/Utils/Utils.h>

namespace tilec {

#define GEN_PASS_DEF_UNROLLLOOPS
#include "passes/passes.h.inc"

namespace {
struct UnrollLoops : impl::UnrollLoopsBase<UnrollLoops> {
  void runOnOperation() override {
    SmallVector<scf::ForOp> loops;
    getOperation().walk([&](scf::ForOp loop) { loops.push_back(loop); });
    for (scf::ForOp loop : loops) {
      int64_t factor = std::min(integerAttr(loop, attr::unroll, 1), Facts().maxTrips(loop));
      loop->removeAttr(attr::unroll);
      if (Location loc = loop.getLoc(); factor > 1 && failed(loopUnrollByFactor(loop, factor)))
        emitRemark(loc) << "this loop could not be unrolled";
    }
  }
};
} // namespace

} // namespace tilec
