#include "config/target.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_PACKATOMICS
#include "passes/passes.h.inc"

namespace {
struct PackAtomics : impl::PackAtomicsBase<PackAtomics> {
  using Base::Base;

  void runOnOperation() override {
    const Target &target = Target::named(arch);
    getOperation().walk([&](hl::AtomicOp atomic) {
      atomic.setPacked(target.hasPackedAtomics && atomic.getUpdate() == hl::Update::Add &&
                       isa<FloatType>(atomic.getType().getElementType()));
    });
  }
};
} // namespace

} // namespace tilec
