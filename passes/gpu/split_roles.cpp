// Each role gets the ops that are assigned to it, in clones of the loops and conditions around
// them. All roles keep the order of the original program, and every queue has at least one slot, so
// running that program in order is always a possible schedule: the roles cannot deadlock.
#include "passes/analysis/slice.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SPLITROLES
#include "passes/passes.h.inc"

static StringAttr destinationOf(Operation *op) {
  auto choice = hl::configOf<hlgpu::RoleChoiceAttr>(op);
  return choice ? choice.getRole() : hlgpu::roleOf(op).getNameAttr();
}

/// Has the ops that fill a buffer reserve and publish a slot, and those that use it pop one.
static void addHandOver(hlgpu::AllocOp buffer, ArrayRef<Operation *> fillers) {
  SmallVector<Operation *> users(buffer->getUsers());
  Block *block = users.front()->getBlock();
  while (llvm::any_of(users, [&](Operation *user) { return !block->findAncestorOpInBlock(*user); }))
    block = block->getParentOp()->getBlock();
  auto around = llvm::map_to_vector(
      fillers, [&](Operation *filler) { return block->findAncestorOpInBlock(*filler); });
  llvm::sort(around, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });

  ImplicitLocOpBuilder b(fillers.front()->getLoc(), around.front());
  auto reserve = hlgpu::ReserveOp::create(b, b.getI32Type(), buffer);
  b.setInsertionPointAfter(around.back());
  auto publish = hlgpu::PublishOp::create(b, buffer, hlgpu::completionOf(fillers.front()));
  auto pop = hlgpu::PopOp::create(b, b.getI32Type(), buffer);
  for (Operation *step : {reserve.getOperation(), publish.getOperation()})
    hl::setConfig(step, b.getAttr<hlgpu::RoleChoiceAttr>(destinationOf(fillers.front())));
  for (Operation *user : users)
    hlgpu::useSlot(user, buffer, llvm::is_contained(fillers, user) ? Value(reserve) : Value(pop));
}

/// Makes a buffer a queue if it is filled in one role and used in another.
static void connect(hlgpu::AllocOp buffer, hlgpu::LaunchOp launch) {
  SmallVector<Operation *> fillers;
  DenseSet<Attribute> users;
  for (Operation *user : buffer->getUsers()) {
    if (hlgpu::fills(user, buffer))
      fillers.push_back(user);
    else if (!isa<hlgpu::PopOp>(user))
      users.insert(destinationOf(user));
  }
  // A load that nothing uses is still waited for, so that it is over before the CTA ends.
  if (users.empty())
    users.insert(launch.getMainRole().getNameAttr());
  if (fillers.empty())
    return;
  StringAttr producer = destinationOf(fillers.front());
  if (users.size() == 1 && users.contains(producer))
    return;
  if (!buffer.isQueue()) {
    addHandOver(buffer, fillers);
    buffer->moveBefore(launch.getMainRole());
  }
  SmallVector<Attribute> consumers;
  for (auto role : launch.getOps<hlgpu::RoleOp>())
    if (users.contains(role.getNameAttr()))
      consumers.push_back(role.getNameAttr());
  buffer.setProducerAttr(producer);
  buffer.setConsumersAttr(ArrayAttr::get(buffer.getContext(), consumers));
}

static void split(hlgpu::LaunchOp launch) {
  SmallVector<hlgpu::AllocOp> buffers;
  launch.walk([&](hlgpu::AllocOp buffer) { buffers.push_back(buffer); });
  for (hlgpu::AllocOp buffer : buffers)
    connect(buffer, launch);

  // The main role is the source of all, so it is replaced last.
  for (auto role : llvm::reverse(llvm::to_vector(launch.getOps<hlgpu::RoleOp>()))) {
    Slice slice(launch.getMainRole());
    slice.addEffects([&](Operation *op) {
      auto pop = dyn_cast<hlgpu::PopOp>(op);
      return pop ? hlgpu::allocOf(pop.getBuffer()).isConsumedBy(role)
                 : destinationOf(op) == role.getNameAttr();
    });
    replaceBody(role, slice);
  }
  launch.walk([](Operation *op) { op->removeAttr(hlgpu::RoleChoiceAttr::key); });
}

namespace {
struct SplitRoles : impl::SplitRolesBase<SplitRoles> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      if (!llvm::hasSingleElement(launch.getOps<hlgpu::RoleOp>()))
        split(launch);
  }
};
} // namespace

} // namespace tilec
