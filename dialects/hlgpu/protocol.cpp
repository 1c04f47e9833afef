#include "dialects/hlgpu/protocol.h"

#include "dialects/hl/config.h"

namespace tilec::hlgpu {

template <typename Op>
static bool isUsedBy(Value buffer, RoleOp role) {
  return llvm::any_of(buffer.getUsers(),
                      [&](Operation *user) { return isa<Op>(user) && roleOf(user) == role; });
}

static LogicalResult verifyQueue(AllocOp queue, LaunchOp launch) {
  if (queue->getParentOp() != launch || !launch.getRole(*queue.getProducer()) ||
      !llvm::all_of(queue.getConsumersAttr().getAsValueRange<StringAttr>(),
                    [&](StringRef name) { return launch.getRole(name); }))
    return queue.emitOpError("must stand beside the roles that it names");
  if (queue.getSharing() && launch.getCluster() == 1)
    return queue.emitOpError("can be shared only in a cluster");
  if (queue.getSharing() == Sharing::Paired && launch.getCluster() != 2)
    return queue.emitOpError("can be paired only in a cluster of two");
  for (Operation *user : queue->getUsers()) {
    RoleOp role = roleOf(user);
    bool produces = isa<PushOp, ReserveOp, PublishOp>(user) || fills(user, queue);
    if (produces ? role != queue.getProducerRole() : !queue.isConsumedBy(role))
      return user->emitOpError("is in the role '")
             << role.getName() << "', which is not " << (produces ? "the producer" : "a consumer")
             << " of its queue";
    if (!fills(user, queue) || isa<PushOp>(user))
      continue;
    auto covers = [&](Operation *other) {
      auto publish = dyn_cast<PublishOp>(other);
      return publish && publish.getAfter() == completionOf(user);
    };
    if (llvm::none_of(queue->getUsers(), covers))
      return user->emitOpError("fills a queue that has no publish after ")
             << stringifyCompletion(completionOf(user));
  }
  return success();
}

/// Whether the result of a `wgmma` goes only to waits and to further MMAs, in this iteration or a
/// later one.
static bool isAwaited(Value started) {
  return llvm::all_of(started.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto next = dyn_cast<MmaOp>(user))
      return &use == &next.getAccMutable() && next.getMmaShape().isAsync();
    // An unrolled loop hands its result to the loop that runs the remaining iterations.
    bool isYield = isa<scf::YieldOp>(user);
    auto loop = dyn_cast<scf::ForOp>(isYield ? user->getParentOp() : user);
    if (!loop)
      return isa<MmaWaitOp>(user);
    unsigned index = use.getOperandNumber() - (isYield ? 0 : loop.getNumControlOperands());
    return llvm::all_of(loop.getRegionIterArg(index).getUsers(), llvm::IsaPred<MmaOp>) &&
           isAwaited(loop.getResult(index));
  });
}

static LogicalResult verifyCompletion(Operation *op) {
  auto require = [&](bool holds, StringRef what) -> LogicalResult {
    return holds ? success() : op->emitOpError("needs ") << what;
  };
  RoleOp role = roleOf(op);
  if (auto mma = dyn_cast<MmaOp>(op))
    return require(!mma.getMmaShape().isAsync() || isAwaited(mma),
                   "an hlgpu.mma_wait before its result is used");
  if (auto mma = dyn_cast<TensorMmaOp>(op))
    return require(allocOf(mma.getAcc()).isQueue() ||
                       (mma.getCommits() && isUsedBy<MmaWaitOp>(mma.getAcc(), role)),
                   "a queue for its accumulator, or else to commit and be waited for");
  if (auto copy = dyn_cast<CopyAsyncOp>(op))
    return require(allocOf(copy.getBuffer()).isQueue() || isUsedBy<WaitOp>(copy.getBuffer(), role),
                   "a queue for its buffer, or else an hlgpu.wait");
  if (auto store = dyn_cast<StoreAsyncOp>(op))
    return require(isUsedBy<DrainOp>(store.getBuffer(), role), "an hlgpu.drain of its buffer");
  if (auto pop = dyn_cast<PopOp>(op); pop && op->getParentOfType<scf::ForOp>())
    return require(isUsedBy<ReleaseOp>(pop.getBuffer(), role), "an hlgpu.release in its role");
  return success();
}

bool needsProxyFenceAfter(Operation *op) {
  auto isReadByProxy = [](Value buffer) {
    return !allocOf(buffer).getTensorMemory() &&
           llvm::any_of(buffer.getUsers(), llvm::IsaPred<AnyMma, StoreAsyncOp>);
  };
  if (auto write = dyn_cast<WriteOp>(op))
    return isReadByProxy(write.getBuffer());
  if (auto wait = dyn_cast<WaitOp>(op))
    return llvm::any_of(wait.getBuffers(), isReadByProxy);
  // The threads that started the copies do not see them land, so the consumer fences for them.
  auto pop = dyn_cast<PopOp>(op);
  return pop && isReadByProxy(pop.getBuffer()) &&
         llvm::any_of(pop.getBuffer().getUsers(), llvm::IsaPred<CopyAsyncOp>);
}

bool endsFenceRegion(Operation *op) {
  auto mma = dyn_cast<AnyMma>(op);
  return op->getNumRegions() || isa<BarrierOp, PublishOp, StoreAsyncOp>(op) ||
         (mma && mma.getMmaShape().isAsync());
}

bool overtakesReads(ReleaseOp release) {
  if (!isReadByThreads(release.getBuffer(), roleOf(release)))
    return false;
  for (Operation *op = release->getPrevNode(); op; op = op->getPrevNode()) {
    if (isa<BarrierOp, ProxyFenceOp>(op))
      return false;
    if (op->getNumRegions() || (isa<ReadOp>(op) && op->getOperand(0) == release.getBuffer()))
      break;
  }
  return true;
}

static LogicalResult verifyFences(Operation *op) {
  if (auto release = dyn_cast<ReleaseOp>(op); release && overtakesReads(release))
    return op->emitOpError("needs an hlgpu.proxy_fence or a barrier after the reads of its slot");
  if (!needsProxyFenceAfter(op))
    return success();
  for (Operation *next = op->getNextNode(); next && !endsFenceRegion(next);
       next = next->getNextNode())
    if (isa<ProxyFenceOp>(next))
      return success();
  return op->emitOpError("needs an hlgpu.proxy_fence before TMA or an MMA reads its buffer");
}

LogicalResult verifyProtocol(LaunchOp launch) {
  hl::Stage stage = launch->getParentOfType<hl::KernelOp>().getStage();
  WalkResult result = launch.walk([&](Operation *op) -> WalkResult {
    if (auto alloc = dyn_cast<AllocOp>(op); alloc && alloc.isQueue())
      return verifyQueue(alloc, launch);
    if (stage >= hl::Stage::Pipelined && failed(verifyCompletion(op)))
      return failure();
    return stage >= hl::Stage::Synchronized ? verifyFences(op) : success();
  });
  return failure(result.wasInterrupted());
}

template <typename Choice, typename... Ops>
static bool isChoiceOn(Operation *op, NamedAttribute attribute) {
  return attribute.getName() == Choice::key && isa<Choice>(attribute.getValue()) && isa<Ops...>(op);
}

LogicalResult HLGPUDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (isChoiceOn<EngineChoiceAttr, hl::DotOp>(op, attribute) ||
      isChoiceOn<TransportChoiceAttr, hl::LoadOp, hl::GatherOp, hl::StoreOp, hl::AtomicOp>(
          op, attribute) ||
      isChoiceOn<VetoAttr, hl::DotOp, hl::Access>(op, attribute))
    return success();
  if (!isChoiceOn<RoleChoiceAttr, PushOp, CopyAsyncOp, TensorMmaOp>(op, attribute))
    return op->emitOpError("cannot have this value of the attribute ") << attribute.getName();
  StringRef name = hl::configOf<RoleChoiceAttr>(op).getRole();
  auto launch = op->getParentOfType<LaunchOp>();
  if (!launch || !launch.getRole(name))
    return op->emitOpError("is to move to the role '") << name << "', which its launch lacks";
  return success();
}

} // namespace tilec::hlgpu
