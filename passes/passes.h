#pragma once

#include "dialects/hl/config.h"
#include "dialects/hlgpu/dialect.h"

#include <mlir/IR/Iterators.h>
#include <mlir/Pass/Pass.h>

namespace tilec {

using hl::Stage;

/// Fails, with an error, unless `kernel` is at the stage that `pass` runs on.
inline LogicalResult requireStage(hl::KernelOp kernel, Stage stage, const Pass &pass) {
  if (kernel.getStage() == stage)
    return success();
  return emitError(kernel.getLoc())
         << pass.getArgument() << " runs on IR of the stage '" << stringifyStage(stage)
         << "', but this kernel is at '" << stringifyStage(kernel.getStage()) << "'";
}

/// A pass that takes a kernel at the stage `from`, and leaves it at `to`. passes.td gives both.
template <Stage from, Stage to>
class KernelPass : public OperationPass<hl::KernelOp> {
protected:
  explicit KernelPass(TypeID id) : OperationPass(id) {}

  virtual void runOnKernel() = 0;

  /// Only a kernel whose config is bound has a target.
  const Target &getTarget() { return hl::targetOf(getOperation()); }

private:
  void runOnOperation() final {
    if (failed(requireStage(getOperation(), from, *this)))
      return signalPassFailure();
    runOnKernel();
    getOperation().setStage(to);
  }
};

#define GEN_PASS_DECL
#include "passes/passes.h.inc"

/// Erases the ops nested in `root` that have no use and no effect but reading.
inline void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace tilec
