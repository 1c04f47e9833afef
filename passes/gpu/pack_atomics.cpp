#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_PACKATOMICS
#include "passes/passes.h.inc"

namespace {
struct PackAtomics : impl::PackAtomicsBase<PackAtomics> {
  void runOnKernel() override {
    const Target &target = getTarget();
    getOperation().walk([&](hl::AtomicOp atomic) {
      atomic.setPacked(target.hasPackedAtomics && atomic.getUpdate() == hl::Update::Add &&
                       isa<FloatType>(atomic.getType().getElementType()));
    });
  }
};
} // namespace

} // namespace tilec
