// Each MMA first gets an accumulator of its own in tensor memory, which is written before it and
// read after it. Wherever a read only leads to another write, the two are then taken away.
#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "dialects/hl/transposes.h"
#include "mma/tcgen05.h"
#include "passes/analysis/facts.h"
#include "passes/analysis/slice.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_PLACEACCUMULATORS
#include "passes/passes.h.inc"

static hlgpu::WriteOp writeToTensorMemory(ImplicitLocOpBuilder &b, Value tile) {
  auto alloc = hlgpu::AllocOp::create(b, hl::tileTypeOf(tile));
  alloc.setTensorMemory(true);
  return hlgpu::WriteOp::create(b, tile, alloc);
}

/// The matrix that puts an operand's scales, of which it has a row for each index, where
/// `Tcgen05Scales` says.
static Value arrangeScales(TileBuilder &b, Value scales) {
  constexpr int64_t perCell = Tcgen05Scales::perCell, lanes = Tcgen05Scales::lanes;
  // Threads write rows of at least 32 bytes, as they do of a left operand.
  constexpr int64_t leastRowBytes = 32;
  int64_t given = hl::tileTypeOf(scales).getDimSize(0), runs = hl::tileTypeOf(scales).getDimSize(1);
  int64_t indices = std::max<int64_t>(given, Tcgen05Scales::leastIndices);
  int64_t count = std::max({runs, perCell, leastRowBytes * lanes / indices});
  scales = b.broadcast(b.reshape(scales, {1, given, 1, runs}),
                       {indices / given, given, count / runs, runs});

  scales = b.reshape(scales, {indices / lanes, lanes, count / perCell, perCell});
  auto cells = hl::tileTypeOf(scales).clone({lanes, count / perCell, indices / lanes, perCell});
  scales = hl::TransposeOp::create(b, cells, scales, ArrayRef<int64_t>{1, 2, 0, 3});
  int64_t bytes = indices * count / lanes;
  scales = b.broadcast(b.reshape(scales, {1, lanes, bytes}), {Tcgen05Scales::copies, lanes, bytes});
  return b.reshape(scales, {Tcgen05Scales::copies * lanes, bytes});
}

/// Gives the write of the accumulator.
static hlgpu::WriteOp expand(hlgpu::MmaOp mma) {
  TileBuilder b(mma);
  SmallVector<Value> scales;
  for (auto [isRight, tile] : llvm::enumerate(mma.getScales()))
    scales.push_back(
        writeToTensorMemory(b, arrangeScales(b, isRight ? hl::transposed(b, tile) : tile))
            .getBuffer());
  SmallVector<Value> lhs;
  DenseMap<Value, Value> written;
  for (Value part : mma.getLhs()) {
    if (hl::isTile(part) && !written.contains(part))
      written[part] = writeToTensorMemory(b, part).getBuffer();
    lhs.push_back(written.lookup_or(part, part));
  }
  hlgpu::WriteOp write = writeToTensorMemory(b, mma.getAcc());
  Value acc = write.getBuffer(), adds = arith::ConstantIntOp::create(b, 1, 1);
  hlgpu::TensorMmaOp::create(b, lhs, mma.getRhs(), acc, nullptr, adds, scales, nullptr, nullptr,
                             mma.getDepth(), mma.getLhsSlot(), mma.getRhsSlot(),
                             mma.getLhsTransposed(), mma.getRhsTransposed());
  mma.replaceAllUsesWith(hlgpu::ReadOp::create(b, mma.getType(), acc, nullptr).getResult());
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

/// Moves the write before its loop or condition, and the read after it, if all that this does with
/// the accumulator is to hand it from one to the other.
static bool hoist(hlgpu::WriteOp write) {
  Operation *parent = write->getParentOp();
  auto read = cast<hlgpu::ReadOp>(
      *llvm::find_if(write.getBuffer().getUsers(), llvm::IsaPred<hlgpu::ReadOp>));
  if (!soleRead(read, write->getBlock()) || !isa<scf::YieldOp>(*read->user_begin()) ||
      read->user_begin()->getParentOp() != parent)
    return false;
  OpOperand &yielded = *read->use_begin();
  unsigned index = yielded.getOperandNumber();

  // The accumulator also reaches the result if there is no iteration, or by the other branch.
  OpOperand *bypass;
  if (auto loop = dyn_cast<scf::ForOp>(parent)) {
    Value carried = loop.getRegionIterArg(index);
    if (!hl::isTunedLoop(loop) || write.getValue() != carried || !carried.hasOneUse())
      return false;
    bypass = &loop.getInitArgsMutable()[index];
  } else {
    Region &other = parent->getRegion(1 - write->getParentRegion()->getRegionNumber());
    bypass = &other.front().getTerminator()->getOpOperand(index);
    if (bypass->get() != write.getValue())
      return false;
  }
  write.getBuffer().getDefiningOp()->moveBefore(parent);
  write->moveBefore(parent);
  write.getValueMutable().set(bypass->get());
  // The result is about to go unused, and zeros stand in for what led to it.
  for (OpOperand *use : {bypass, &yielded})
    use->set(TileBuilder(use->getOwner()).filled(read.getType(), 0));
  read->moveAfter(parent);
  parent->getResult(index).replaceAllUsesWith(read);
  return true;
}

/// Whether `lower` is below `upper`. A variant with a tensor map is launched only if that tensor is
/// not empty.
static bool spansAnIteration(Value lower, Value upper, hlgpu::RoleOp role) {
  Facts facts;
  if (facts.min(upper) > facts.max(lower))
    return true;
  std::optional<Blocks> walked = isZeroInteger(lower) ? blocksCountedBy(upper) : std::nullopt;
  auto vanishesWithLength = [&](Value size) {
    Operation *op = size.getDefiningOp();
    bool isQuotient =
        isa_and_nonnull<arith::DivSIOp, arith::DivUIOp>(op) && facts.min(op->getOperand(1)) > 0;
    return size == walked->length || (isQuotient && op->getOperand(0) == walked->length);
  };
  return walked && hl::contains<hlgpu::PushOp>(role, [&](hlgpu::PushOp push) {
           return llvm::any_of(hl::sizesOf(push.getTensor()), vanishesWithLength);
         });
}

/// The MMAs that may be the first to run after `write`, if one of them is sure to. There are
/// several if a loop was split into pieces, of which any but not all may be empty.
static SmallVector<hlgpu::TensorMmaOp> firstMmasAfter(hlgpu::WriteOp write) {
  SmallVector<hlgpu::TensorMmaOp> firsts;
  Value lower, upper;
  for (Operation &op : llvm::make_range(++write->getIterator(), write->getBlock()->end())) {
    hlgpu::TensorMmaOp first;
    op.walk([&](hlgpu::TensorMmaOp mma) {
      if (!first && mma.getAcc() == write.getBuffer())
        first = mma;
    });
    if (!first)
      continue;
    firsts.push_back(first);
    if (first == &op)
      return firsts;
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop || first->getParentOp() != loop)
      break;
    lower = loop.getLowerBound() == upper ? lower : loop.getLowerBound();
    upper = loop.getUpperBound();
    if (spansAnIteration(lower, upper, hlgpu::roleOf(loop)))
      return firsts;
  }
  return {};
}

/// Has the first MMA ignore the accumulator, in place of a write of zeros.
static void skipZeros(hlgpu::WriteOp write) {
  if (!hlgpu::isZeroTile(write.getValue()))
    return;
  SmallVector<hlgpu::TensorMmaOp> firsts = firstMmasAfter(write);
  if (firsts.empty())
    return;
  TileBuilder b(write);
  Value hasStarted = arith::ConstantIntOp::create(b, 0, 1);
  for (hlgpu::TensorMmaOp first : firsts) {
    if (first->getBlock() == write->getBlock()) {
      first.getAddsMutable().set(hasStarted);
      break;
    }
    auto loop = cast<scf::ForOp>(first->getParentOp());
    b.setInsertionPoint(first);
    Value isLater = b.is(arith::CmpIPredicate::ne, loop.getInductionVar(), loop.getLowerBound());
    first.getAddsMutable().set(b.createOrFold<arith::OrIOp>(isLater, hasStarted));
    b.setInsertionPoint(loop);
    Value runs = b.is(arith::CmpIPredicate::slt, loop.getLowerBound(), loop.getUpperBound());
    hasStarted = b.createOrFold<arith::OrIOp>(runs, hasStarted);
  }
  write.erase();
}

static void placeAccumulators(hlgpu::RoleOp role) {
  auto needsPlace = [](hlgpu::MmaOp mma) {
    return hlgpu::rulesOf(mma.getEngine()).accumulatesInTensorMemory();
  };
  if (!hl::contains<hlgpu::MmaOp>(role, needsPlace))
    return;
  // An MMA on a buffer has an effect, and so would outlive a result that nothing uses.
  eraseUnneeded(role);
  SmallVector<hlgpu::WriteOp> writes;
  role.walk([&](hlgpu::MmaOp mma) {
    if (needsPlace(mma))
      writes.push_back(expand(mma));
  });
  do
    llvm::erase_if(writes, forward);
  while (llvm::any_of(writes, hoist));
  llvm::for_each(writes, skipZeros);
  eraseUnneeded(role);
}

namespace {
struct PlaceAccumulators : impl::PlaceAccumulatorsBase<PlaceAccumulators> {
  void runOnKernel() override { getOperation().walk(placeAccumulators); }
};
} // namespace

} // namespace tilec
