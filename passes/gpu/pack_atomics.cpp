#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_PACKATOMICS
#include "passes/passes.h.inc"

namespace {
struct PackAtomics : impl::PackAtomicsBase<PackAtomics> {
  void runOnKernel() override {
    const Target &target = getTarget();
    getOperation().walk([&](hl::AtomicOp atomic) {
      Type element = atomic.getType().getElementType();
      atomic.setPacked(target.hasPackedAtomics && atomic.getUpdate() == hl::Update::Add &&
                       isa<FloatType>(element) && !element.isF64());
    });
  }
};
} // namespace

} // namespace tilec
