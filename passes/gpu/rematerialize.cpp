#include "dialects/hl/search.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_REMATERIALIZE
#include "passes/passes.h.inc"

/// Holding fewer registers than this costs less than making them again.
constexpr int64_t leastRegistersFreed = 16;

/// Whether the op's result can be made again from less, at an instruction or so for each register.
static bool expands(Operation *op) {
  // A slot stays as it is until it is released, which will be after its last reader.
  if (auto read = dyn_cast_if_present<hlgpu::ReadOp>(op))
    return read.getSlot() && !hlgpu::isInTensorMemory(read.getBuffer());
  auto transpose = dyn_cast_if_present<hl::TransposeOp>(op);
  return transpose ? expands(transpose.getSource().getDefiningOp())
                   : isa_and_nonnull<arith::ExtFOp>(op);
}

/// Whether `op`'s result would be held for `user` throughout a loop of MMAs that `user` is not in.
static bool isHeldAcrossMmas(Operation *op, Operation *user) {
  Operation *last = op->getBlock()->findAncestorOpInBlock(*user);
  return llvm::any_of(llvm::make_range(op->getIterator(), std::next(last->getIterator())),
                      [&](Operation &between) {
                        return hl::contains<scf::ForOp>(&between, [&](scf::ForOp loop) {
                          return !loop->isAncestor(user) && hl::contains<hlgpu::MmaOp>(loop);
                        });
                      });
}

namespace {
struct Rematerialize : impl::RematerializeBase<Rematerialize> {
  void runOnKernel() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (expands(op) && hl::isTile(op->getResult(0)) &&
          hlgpu::registersFor(op->getResult(0)) >= leastRegistersFreed)
        ops.push_back(op);
    });
    // Going backwards, an op's copies are there in time to count as users of its operand.
    for (Operation *op : llvm::reverse(ops)) {
      SmallVector<Operation *> copies{op};
      op->getBlock()->walk<WalkOrder::PreOrder>([&](Operation *user) {
        if (!llvm::is_contained(user->getOperands(), op->getResult(0)))
          return;
        while (!copies.back()->getBlock()->findAncestorOpInBlock(*user))
          copies.pop_back();
        if (isHeldAcrossMmas(copies.back(), user))
          copies.push_back(OpBuilder(user).clone(*op));
        user->replaceUsesOfWith(op->getResult(0), copies.back()->getResult(0));
      });
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
