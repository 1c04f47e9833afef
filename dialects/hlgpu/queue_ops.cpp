#include "dialects/hlgpu/dialect.h"

namespace tilec::hlgpu {

static LogicalResult verifyStep(QueueStep step) {
  if (AllocOp alloc = allocOf(step.getBuffer()); !alloc || !alloc.isQueue())
    return step.emitOpError("needs a buffer that is allocated as a queue");
  return success();
}

LogicalResult PushOp::verify() { return verifyStep(*this); }
LogicalResult ReserveOp::verify() { return verifyStep(*this); }
LogicalResult PublishOp::verify() { return verifyStep(*this); }
LogicalResult PopOp::verify() { return verifyStep(*this); }

LogicalResult ReleaseOp::verify() {
  if (getAfter() == Completion::Copies)
    return emitOpError("cannot follow copies, which read no slot");
  return verifyStep(*this);
}

RoleOp AllocOp::getProducerRole() {
  return (*this)->getParentOfType<LaunchOp>().getRole(*getProducer());
}

bool AllocOp::isConsumedBy(RoleOp role) {
  return llvm::is_contained(getConsumersAttr(), role.getNameAttr());
}

int64_t AllocOp::getCtas() {
  return getSharing() ? (*this)->getParentOfType<LaunchOp>().getCluster() : 1;
}

int64_t AllocOp::getFullArrivals() {
  for (Operation *user : (*this)->getUsers())
    if (auto publish = dyn_cast<PublishOp>(user))
      return publish.getAfter() == Completion::Copies ? getProducerRole().getThreads()
                                                      : getProducerRole().getWarps();
  return getSharing() == Sharing::Paired ? getCtas() : 1;
}

int64_t AllocOp::getFreeArrivals() {
  int64_t warps = 0;
  for (auto role : (*this)->getParentOfType<LaunchOp>().getOps<RoleOp>())
    warps += isConsumedBy(role) ? role.getWarps() : 0;
  // A pair's operands have one consumer, and its accumulators have one in each CTA.
  return getSharing() == Sharing::Paired && !getTensorMemory() ? warps : warps * getCtas();
}

} // namespace tilec::hlgpu
