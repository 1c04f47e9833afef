#pragma once

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace tilec::nvvm {

/// Counts a launch's code as it is emitted. The time that ptxas takes grows with the square of it,
/// and most steeply with guarded accesses: past these limits it would be many minutes.
class CodeSize : public mlir::OpBuilder::Listener {
public:
  static constexpr int64_t maxOperations = 300'000, maxAccesses = 6144;

  /// Reports a user's error at `op` if the code so far is past a limit.
  mlir::LogicalResult check(mlir::Operation *op) const {
    if (operations <= maxOperations && accesses <= maxAccesses)
      return mlir::success();
    bool isAccesses = accesses > maxAccesses;
    return emitError(op->getLoc())
           << "by this line, each thread's code has more than "
           << (isAccesses ? maxAccesses : maxOperations)
           << (isAccesses ? " accesses to global memory" : " operations")
           << ": a C++ loop is unrolled, so use hl::tile or hl::grid for a long one, or else use "
              "smaller block_sizes or more num_warps";
  }

private:
  void notifyOperationInserted(mlir::Operation *op, mlir::OpBuilder::InsertPoint) override {
    operations += !llvm::isa<mlir::arith::ConstantOp>(op);
    if (auto text = llvm::dyn_cast<mlir::LLVM::InlineAsmOp>(op))
      accesses += text.getAsmString().contains(".global");
  }

  int64_t operations = 0, accesses = 0;
};

} // namespace tilec::nvvm
