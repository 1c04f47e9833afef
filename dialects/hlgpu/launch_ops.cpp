#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

LogicalResult LaunchOp::verify() {
  if (getGrid().size() != 3 || !llvm::equal(getBody()->getArgumentTypes(), getGrid().getTypes()))
    return emitOpError("needs three grid sizes, and a body that takes three i64 coordinates");
  if (!llvm::isPowerOf2_64(getWarps()) || getWarps() > 32)
    return emitOpError("has ") << getWarps() << " warps, not a power of two up to 32";
  return success();
}

} // namespace tilec::hlgpu
