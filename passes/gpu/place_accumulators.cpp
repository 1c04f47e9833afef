// Each product first gets a buffer of its own, written before it and read after it. The trips
// through registers that turn out to be idle are then taken away.
#include "dialects/hl/access.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"

#include <mlir/IR/PatternMatch.h>

namespace tilec {

#define GEN_PASS_DEF_PLACEACCUMULATORS
#include "passes/passes.h.inc"

static hlgpu::WriteOp writeToTensorMemory(ImplicitLocOpBuilder &b, Value tile) {
  auto alloc = hlgpu::AllocOp::create(b, hl::tileTypeOf(tile));
  alloc.setTensorMemory(true);
  return hlgpu::WriteOp::create(b, tile, alloc);
}

/// Gives the write of the accumulator.
static hlgpu::WriteOp expand(hlgpu::MmaOp mma) {
  ImplicitLocOpBuilder b(mma.getLoc(), mma);
  SmallVector<Value> lhs;
  DenseMap<Value, Value> written;
  for (Value term : mma.getLhs()) {
    if (hl::isTile(term) && !written.contains(term))
      written[term] = writeToTensorMemory(b, term).getBuffer();
    lhs.push_back(written.lookup_or(term, term));
  }
  hlgpu::WriteOp write = writeToTensorMemory(b, mma.getAcc());
  Value sums = write.getBuffer(), adds = arith::ConstantIntOp::create(b, 1, 1);
  hlgpu::TensorMmaOp::create(b, lhs, mma.getRhs(), sums, nullptr, adds, mma.getDepth(),
                             mma.getLhsSlot(), mma.getRhsSlot(), mma.getLhsTransposed(),
                             mma.getRhsTransposed());
  mma.replaceAllUsesWith(hlgpu::ReadOp::create(b, mma.getType(), sums, nullptr).getResult());
  mma.erase();
  return write;
}

/// The read of tensor memory that gives `tile`, if this is its only use.
static hlgpu::ReadOp soleRead(Value tile, Block *block) {
  auto read = tile.getDefiningOp<hlgpu::ReadOp>();
  bool isSole = read && tile.hasOneUse() && read->getBlock() == block &&
                hlgpu::allocOf(read.getBuffer()).getTensorMemory();
  return isSole ? read : nullptr;
}

/// Goes on in the buffer that the accumulator was just read from.
static bool forward(hlgpu::WriteOp write) {
  hlgpu::ReadOp read = soleRead(write.getValue(), write->getBlock());
  if (!read)
    return false;
  Value buffer = write.getBuffer();
  write.erase();
  buffer.replaceAllUsesWith(read.getBuffer());
  read.erase();
  return true;
}

/// Moves the write before the loop, and the read after it, if the loop only carries one to the
/// other.
static bool hoist(hlgpu::WriteOp write) {
  auto loop = dyn_cast<scf::ForOp>(write->getParentOp());
  auto carried = dyn_cast<BlockArgument>(write.getValue());
  if (!loop || !hl::isTunedLoop(loop) || !carried || carried.getOwner() != loop.getBody() ||
      !carried.hasOneUse())
    return false;
  OpOperand *yielded = loop.getTiedLoopYieldedValue(carried);
  hlgpu::ReadOp read = soleRead(yielded->get(), loop.getBody());
  if (!read || read.getBuffer() != write.getBuffer())
    return false;
  write.getBuffer().getDefiningOp()->moveBefore(loop);
  write->moveBefore(loop);
  write.getValueMutable().set(loop.getTiedLoopInit(carried)->get());
  read->moveAfter(loop);
  loop.getTiedLoopResult(carried).replaceAllUsesWith(read);

  // The loop goes on without that value.
  unsigned index = carried.getArgNumber() - 1;
  OpBuilder builder(loop);
  SmallVector<Value> inits(loop.getInitArgs()), results(loop.getResults());
  inits.erase(inits.begin() + index);
  results.erase(results.begin() + index);
  auto slimmer = scf::ForOp::create(builder, loop.getLoc(), loop.getLowerBound(),
                                    loop.getUpperBound(), loop.getStep(), inits);
  slimmer->setAttrs(loop->getAttrDictionary());
  yielded->getOwner()->eraseOperand(index);
  loop.getBody()->eraseArgument(index + 1);
  slimmer.getRegion().takeBody(loop.getRegion());
  for (auto [old, result] : llvm::zip(results, slimmer.getResults()))
    old.replaceAllUsesWith(result);
  loop.erase();
  return true;
}

/// A variant with a tensor map is launched only if that tensor is not empty.
static bool runsAtLeastOnce(scf::ForOp loop) {
  Facts facts;
  if (facts.min(loop.getUpperBound()) > facts.max(loop.getLowerBound()))
    return true;
  std::optional<Blocks> walked = blocksOf(loop);
  if (!walked)
    return false;
  auto find = [&](hlgpu::PushOp push) {
    return llvm::is_contained(hl::sizesOf(push.getTensor()), walked->length)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return loop->getParentOfType<hlgpu::LaunchOp>().walk(find).wasInterrupted();
}

/// Has the first product ignore the accumulator, in place of a write of zeros.
static void skipZeros(hlgpu::WriteOp write) {
  if (!hlgpu::isZeroTile(write.getValue()))
    return;
  hlgpu::TensorMmaOp first;
  write->getBlock()->walk([&](hlgpu::TensorMmaOp mma) {
    if (!first && mma.getAcc() == write.getBuffer())
      first = mma;
  });
  ImplicitLocOpBuilder b(first.getLoc(), first);
  if (first->getBlock() == write->getBlock()) {
    first.getAddsMutable().set(arith::ConstantIntOp::create(b, 0, 1));
  } else {
    auto loop = cast<scf::ForOp>(first->getParentOp());
    if (loop->getBlock() != write->getBlock() || !runsAtLeastOnce(loop))
      return;
    first.getAddsMutable().set(arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                                     loop.getInductionVar(), loop.getLowerBound()));
  }
  write.erase();
}

namespace {
struct PlaceAccumulators : impl::PlaceAccumulatorsBase<PlaceAccumulators> {
  void runOnKernel() override {
    SmallVector<hlgpu::WriteOp> writes;
    getOperation().walk([&](hlgpu::MmaOp mma) {
      if (hlgpu::rulesOf(mma.getEngine()).accumulatesInTensorMemory())
        writes.push_back(expand(mma));
    });
    if (writes.empty())
      return;
    do
      llvm::erase_if(writes, forward);
    while (llvm::any_of(writes, hoist));
    llvm::for_each(writes, skipZeros);
    eraseDeadOps(getOperation());
  }
};
} // namespace

} // namespace tilec
