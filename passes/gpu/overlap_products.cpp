// A loop that only multiplies keeps the tensor cores busy from one iteration into the next:
//
//   for i: pop; start product i; wait for product i - 1; release the slot of iteration i - 1
//   wait for the last product; release its slot
#include "passes/analysis/buffer_plan.h"
#include "passes/gpu/engines.h"
#include "passes/gpu/roles.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_OVERLAPPRODUCTS
#include "passes/passes.h.inc"

static bool startsProduct(Operation *op) {
  auto mma = dyn_cast<hlgpu::MmaOp>(op);
  return mma ? mma.getMmaShape().isAsync() : isa<hlgpu::TensorMmaOp>(op);
}

static SmallVector<Value> buffersOf(ArrayRef<Operation *> ops) {
  llvm::SetVector<Value> buffers;
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (isa<hlgpu::BufferType>(operand.getType()))
        buffers.insert(operand);
  return buffers.takeVector();
}

/// The product that takes over the accumulator of `product`, and so may start before that is done.
static Operation *continuation(Operation *product) {
  if (!product->getNumResults() || !product->hasOneUse())
    return nullptr;
  auto next = dyn_cast<hlgpu::MmaOp>(*product->user_begin());
  bool continues = next && startsProduct(next) && next.getAcc() == product->getResult(0) &&
                   next->getBlock() == product->getBlock();
  return continues ? next : nullptr;
}

static bool mustWaitFor(Operation *op, Operation *product) {
  if (op->getNumRegions() || op->hasTrait<OpTrait::IsTerminator>())
    return true;
  if (product->getNumResults() && llvm::is_contained(op->getOperands(), product->getResult(0)))
    return continuation(product) != op;
  auto mma = dyn_cast<hlgpu::TensorMmaOp>(product);
  if (!mma)
    return false;
  // Two tcgen05 products on one accumulator run in order only if their kind and shape are the same.
  // The accumulator fixes M and N, and the width of the operands fixes K and the kind.
  if (auto next = dyn_cast<hlgpu::TensorMmaOp>(op))
    return next.getAcc() == mma.getAcc() && next.getMmaShape().step() != mma.getMmaShape().step();
  auto read = dyn_cast<hlgpu::ReadOp>(op);
  return read && read.getBuffer() == mma.getAcc();
}

/// ptxas forgets that the last iteration waited for such a sum. Unless this iteration has had a
/// wait, if only one for nothing, it adds one for all that is running.
static bool usesCarriedSum(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  return loop && llvm::any_of(op->getOperands(), [&](Value operand) {
           auto carried = dyn_cast<BlockArgument>(operand);
           OpOperand *yielded = carried ? loop.getTiedLoopYieldedValue(carried) : nullptr;
           Operation *source = yielded ? beforeTransposes(yielded->get()).getDefiningOp() : nullptr;
           return source && isWgmma(source);
         });
}

namespace {

class Overlapper {
public:
  explicit Overlapper(Block &block) : block(block), b(block.getParentOp()) {}
  void run();

private:
  void waitFor(size_t count);
  bool canLag(scf::ForOp loop);
  void lag(scf::ForOp loop);
  void release(hlgpu::PopOp pop);

  Block &block;
  OpBuilder b;
  /// Oldest first.
  SmallVector<Operation *> running;
  /// The op of this block after which each product is sure to be done.
  DenseMap<Operation *, Operation *> finished;
  DenseSet<Operation *> released;
};

struct OverlapProducts : impl::OverlapProductsBase<OverlapProducts> {
  void runOnKernel() override {
    SmallVector<Block *> blocks;
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>())
      launch.walk([&](Block *block) { blocks.push_back(block); });
    for (Block *block : blocks)
      Overlapper(*block).run();
  }
};

} // namespace

/// Waits for what `tiles` are, and has their users take what the wait gives.
static Operation *createWait(OpBuilder &b, ArrayRef<Operation *> products, int64_t pending,
                             ValueRange tiles) {
  auto wait = hlgpu::MmaWaitOp::create(b, products.back()->getLoc(), tiles.getTypes(), pending,
                                       buffersOf(products), tiles);
  for (auto [tile, result] : llvm::zip(tiles, wait.getResults()))
    tile.replaceAllUsesExcept(result, wait);
  return wait;
}

/// Waits for the oldest `count` products.
void Overlapper::waitFor(size_t count) {
  if (!count)
    return;
  ArrayRef<Operation *> products = ArrayRef(running).take_front(count);
  SmallVector<Value> tiles;
  for (Operation *product : products)
    if (Operation *next = continuation(product); !next || !llvm::is_contained(running, next))
      llvm::append_range(tiles, product->getResults());
  Operation *wait = createWait(b, products, running.size() - count, tiles);
  for (Operation *product : products)
    finished[product] = wait;
  running.erase(running.begin(), running.begin() + count);
}

bool Overlapper::canLag(scf::ForOp loop) {
  if (!hl::isTunedLoop(loop) || running.empty() || !finished.empty() ||
      2 * std::ssize(running) > ControlBlock::maxProducts)
    return false;
  // The next iteration must leave what the products use alone.
  auto isUndisturbed = [&](Value buffer) {
    hlgpu::AllocOp alloc = hlgpu::allocOf(buffer);
    bool hasOtherSlots = alloc.getQueue() && alloc.getSlots() > 1;
    auto isHarmless = [&](Operation *user) {
      if (isa<hlgpu::PopOp, hlgpu::ReadOp>(user) && user->getParentOp() == loop)
        return hasOtherSlots;
      return !loop->isAncestor(user) || isa<hlgpu::PushOp>(user) ||
             llvm::is_contained(running, user);
    };
    return loop.isDefinedOutsideOfLoop(buffer) && llvm::all_of(buffer.getUsers(), isHarmless);
  };
  auto isOnlyCarried = [&](Operation *product) {
    auto mma = dyn_cast<hlgpu::MmaOp>(product);
    if (!mma || !mma.getLeft().isBuffer())
      return !mma;
    if (llvm::is_contained(running, mma.getAcc().getDefiningOp()))
      return true;
    while (Operation *next = continuation(product))
      product = next;
    auto carried = dyn_cast<BlockArgument>(mma.getAcc());
    return carried && carried.getOwner() == &block && carried.hasOneUse() && product->hasOneUse() &&
           loop.getTiedLoopYieldedValue(carried)->get() == product->getResult(0);
  };
  return llvm::all_of(buffersOf(running), isUndisturbed) && llvm::all_of(running, isOnlyCarried);
}

void Overlapper::lag(scf::ForOp loop) {
  SmallVector<Value> buffers = buffersOf(running), sums;
  auto releaseIf = [&](Value first, Value second) {
    for (auto pop : block.getOps<hlgpu::PopOp>()) {
      if (!llvm::is_contained(buffers, pop.getBuffer()))
        continue;
      Value enabled =
          arith::CmpIOp::create(b, pop.getLoc(), arith::CmpIPredicate::slt, first, second);
      hlgpu::ReleaseOp::create(b, pop.getLoc(), pop.getBuffer(), enabled);
      released.insert(pop);
    }
  };
  createWait(b, running, running.size(), {});
  releaseIf(loop.getLowerBound(), loop.getInductionVar());

  for (auto [yielded, result] : llvm::zip(loop.getYieldedValues(), loop.getResults()))
    if (llvm::is_contained(running, yielded.getDefiningOp()))
      sums.push_back(result);
  b.setInsertionPointAfter(loop);
  createWait(b, running, 0, sums);
  releaseIf(loop.getLowerBound(), loop.getUpperBound());
  running.clear();
}

void Overlapper::release(hlgpu::PopOp pop) {
  // Outside any loop, nothing waits for the slot.
  if (released.contains(pop) || isa<hlgpu::LaunchOp>(block.getParentOp()))
    return;
  Operation *last = pop;
  for (Operation *user : pop->getUsers()) {
    Operation *end = finished.lookup_or(user, block.findAncestorOpInBlock(*user));
    // A loop that lags is done with the slot only at the wait that follows it.
    if (end->getNumRegions() && isa<hlgpu::MmaWaitOp>(end->getNextNode()))
      end = end->getNextNode();
    if (last->isBeforeInBlock(end))
      last = end;
  }
  // Loads must be done first, which costs a fence. Later it serves several slots, or a barrier
  // does.
  Operation *end = block.getTerminator();
  if (Operation *wait = end->getPrevNode(); isa<hlgpu::MmaWaitOp>(wait) && wait != last)
    end = wait;
  while (hlgpu::isLoadedFrom(pop.getBuffer()) && last->getNextNode() != end &&
         !last->getNextNode()->getNumRegions() && !isa<hlgpu::PushOp>(last->getNextNode()))
    last = last->getNextNode();
  b.setInsertionPointAfter(last);
  hlgpu::ReleaseOp::create(b, pop.getLoc(), pop.getBuffer(), nullptr);
}

void Overlapper::run() {
  // A role never needs a product's result, and its releases follow the products by themselves.
  bool waits = !block.empty() && !isInRole(&block.front());
  for (Operation &op : block) {
    b.setInsertionPoint(&op);
    if (auto loop = dyn_cast<scf::ForOp>(block.getParentOp());
        isa<scf::YieldOp>(op) && canLag(loop))
      lag(loop);
    size_t count = running.size();
    while (count && !mustWaitFor(&op, running[count - 1]))
      --count;
    bool isFull = startsProduct(&op) && std::ssize(running) == ControlBlock::maxProducts;
    waitFor(std::max<size_t>(count, isFull));
    if (waits && startsProduct(&op))
      running.push_back(&op);
    else if (!running.empty() && finished.empty() && usesCarriedSum(&op))
      createWait(b, running, running.size(), {});
  }
  b.setInsertionPointToEnd(&block);
  waitFor(running.size());
  for (auto pop : block.getOps<hlgpu::PopOp>())
    release(pop);
}

} // namespace tilec
