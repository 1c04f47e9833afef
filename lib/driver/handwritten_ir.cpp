#include "driver/handwritten_ir.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec {

static LogicalResult checkType(Operation *op, Type type, int64_t blocks) {
  if (isa<hl::TensorType>(type))
    return success();
  if (!hl::dtypeOf(isa<RankedTensorType>(type) ? getElementTypeOrSelf(type) : type))
    return op->emitError() << type << " is not a scalar or tile of one of the language's dtypes";
  for (hl::Axis axis : hl::axesOf(type))
    if (axis.isTuned() ? axis.block >= blocks : axis.size < 1)
      return op->emitError() << "each size of " << type
                             << " must be at least 1, or name an hl.block of the kernel";
  return success();
}

static LogicalResult checkOp(Operation *op, int64_t blocks) {
  if (!isa_and_nonnull<hl::HLDialect, arith::ArithDialect, math::MathDialect>(op->getDialect()))
    return op->emitError() << "only hl IR can be compiled, and this has " << op->getName();
  if (auto block = dyn_cast<hl::BlockOp>(op); block && block.getIndexAttr().getInt() >= blocks)
    return op->emitError() << "blocks are numbered from 0, and the kernel has " << blocks;
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && hl::isTile(constant) && !isa<SplatElementsAttr>(constant.getValue()))
    return op->emitError() << "a constant tile must have the same value in every lane";
  return success(llvm::all_of(op->getResultTypes(),
                              [&](Type type) { return succeeded(checkType(op, type, blocks)); }));
}

LogicalResult checkHandwritten(hl::KernelOp kernel) {
  int64_t blocks = 0;
  kernel.walk([&](hl::BlockOp) { ++blocks; });
  auto check = [&](Operation *op) -> WalkResult { return checkOp(op, blocks); };
  return failure(kernel.walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

} // namespace tilec
