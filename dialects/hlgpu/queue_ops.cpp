#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

static LogicalResult verifyQueue(Operation *op, Value buffer) {
  if (AllocOp alloc = allocOf(buffer); !alloc || !alloc.getQueue())
    return op->emitOpError("needs a buffer that is allocated as a queue");
  return success();
}

LogicalResult PushOp::verify() { return verifyQueue(*this, getBuffer()); }
LogicalResult ReserveOp::verify() { return verifyQueue(*this, getBuffer()); }
LogicalResult PublishOp::verify() { return verifyQueue(*this, getBuffer()); }
LogicalResult PopOp::verify() { return verifyQueue(*this, getBuffer()); }
LogicalResult ReleaseOp::verify() { return verifyQueue(*this, getBuffer()); }

} // namespace tilec::hlgpu
