#include "passes/analysis/mmas_in_flight.h"

#include "mma/tcgen05.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

bool startsAwaitedMma(Operation *op) {
  if (auto mma = dyn_cast<hlgpu::TensorMmaOp>(op))
    return !hlgpu::allocOf(mma.getAcc()).isQueue();
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  return mma && mma.getMmaShape().isAsync();
}

Operation *continuationOf(Operation *mma) {
  if (!mma->getNumResults() || !mma->hasOneUse())
    return nullptr;
  auto next = dyn_cast<hlgpu::MmaOp>(*mma->user_begin());
  bool continues = next && startsAwaitedMma(next) && next.getAcc() == mma->getResult(0) &&
                   next->getBlock() == mma->getBlock();
  return continues ? next : nullptr;
}

SmallVector<Value> buffersOf(ArrayRef<Operation *> mmas) {
  llvm::SetVector<Value> buffers;
  for (Operation *mma : mmas)
    buffers.insert_range(llvm::make_filter_range(mma->getOperands(), hlgpu::isBuffer));
  return buffers.takeVector();
}

static bool mustWaitFor(Operation *op, Operation *mma) {
  if (op->getNumRegions() || op->hasTrait<OpTrait::IsTerminator>())
    return true;
  auto inTensorMemory = dyn_cast<hlgpu::TensorMmaOp>(mma);
  if (!inTensorMemory)
    return llvm::is_contained(op->getOperands(), mma->getResult(0)) && continuationOf(mma) != op;
  if (!llvm::is_contained(op->getOperands(), inTensorMemory.getAcc()))
    return false;
  // Two tcgen05 MMAs on one accumulator run in order only if their kind and shape are the same. The
  // accumulator fixes M and N, and the kind fixes K.
  auto next = dyn_cast<hlgpu::TensorMmaOp>(op);
  return !next || tcgen05Kind(next.getMmaShape()) != tcgen05Kind(inTensorMemory.getMmaShape());
}

size_t MmasInFlight::awaitedBy(Operation *op) const {
  size_t count = running.size();
  while (count && !mustWaitFor(op, running[count - 1]))
    --count;
  bool isFull = startsAwaitedMma(op) && std::ssize(running) == hlgpu::maxMmasInFlight;
  return std::max<size_t>(count, isFull);
}

SmallVector<Operation *> MmasInFlight::finish(size_t count) {
  SmallVector<Operation *> finished(ArrayRef(running).take_front(count));
  running.erase(running.begin(), running.begin() + count);
  return finished;
}

void MmasInFlight::pass(Operation *op) {
  if (startsAwaitedMma(op))
    running.push_back(op);
}

} // namespace tilec
