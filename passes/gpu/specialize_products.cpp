#include "dialects/hl/access.h"
#include "passes/analysis/buffer_plan.h"
#include "passes/gpu/roles.h"
#include "passes/passes.h"

namespace tilec {

#define GEN_PASS_DEF_SPECIALIZEPRODUCTS
#include "passes/passes.h.inc"

/// The pops and the product of a loop that does nothing else, and leaves its sum to be read.
static SmallVector<Operation *> loneProduct(hlgpu::TensorMmaOp mma) {
  auto loop = dyn_cast<scf::ForOp>(mma->getParentOp());
  if (!loop || loop.getNumResults() || !flagAround(loop, warpSpecialize).value_or(true))
    return {};
  SmallVector<Operation *> ops;
  for (Operation &op : *loop.getBody())
    if (!isMemoryEffectFree(&op))
      ops.push_back(&op);
  auto isFedByRole = [&](Value queue) {
    return llvm::all_of(queue.getUsers(), [&](Operation *user) {
      return isa<hlgpu::PushOp>(user) ? isInRole(user) : user->getParentOp() == loop;
    });
  };
  auto isReadAfter = [&](Operation *user) {
    return user == mma || (isa<hlgpu::ReadOp>(user) && user->getBlock() == loop->getBlock());
  };
  bool isLone = ops.size() == 3 && mma.getLhsSlot() && mma.getRhsSlot() &&
                llvm::all_of(ArrayRef(ops).drop_back(), llvm::IsaPred<hlgpu::PopOp>) &&
                isFedByRole(mma.getLhs().front()) && isFedByRole(mma.getRhs().front()) &&
                llvm::all_of(mma.getAcc().getUsers(), isReadAfter) &&
                !loop->isAncestor(mma.getAcc().getDefiningOp());
  return isLone && canRunInRole(ops) ? ops : SmallVector<Operation *>();
}

static void specialize(hlgpu::TensorMmaOp mma, ArrayRef<Operation *> ops) {
  auto loop = cast<scf::ForOp>(mma->getParentOp());
  auto launch = loop->getParentOfType<hlgpu::LaunchOp>();
  hlgpu::AllocOp sums = hlgpu::allocOf(mma.getAcc());
  sums->moveBefore(&launch.getBody()->front());
  sums.setQueue(true);
  ImplicitLocOpBuilder b(mma.getLoc(), loop);
  Value slot = hlgpu::PopOp::create(b, b.getI32Type(), sums);
  for (Operation *user : llvm::to_vector(sums->getUsers()))
    if (auto read = dyn_cast<hlgpu::ReadOp>(user))
      read.getSlotMutable().assign(slot);

  auto copy = cast<hlgpu::TensorMmaOp>(cloneIntoRole(ops).lookup(mma.getOperation()));
  b.setInsertionPoint(copy->getParentOp());
  copy.getAccSlotMutable().assign(hlgpu::ReserveOp::create(b, b.getI32Type(), sums));
  b.setInsertionPointAfter(copy->getParentOp());
  hlgpu::PublishOp::create(b, sums);
  launch.setRoleWarps(std::max<int64_t>(launch.getRoleWarps(), 2));

  std::optional<bool> asked = flagAround(loop, multiBuffer);
  if (loop->getParentOp() != launch && asked.value_or(true))
    sums.setSlots(2);
  if (sums.getSlots() == 2 &&
      BufferPlan::tensorMemory(launch).bytes * launch.getOccupancy() > hlgpu::tensorMemoryBytes) {
    sums.setSlots(1);
    if (asked)
      emitRemark(loop.getLoc()) << "this loop has one accumulator: two do not fit in tensor memory";
  }
  loop.erase();
}

namespace {
struct SpecializeProducts : impl::SpecializeProductsBase<SpecializeProducts> {
  void runOnKernel() override {
    for (auto launch : getOperation().getOps<hlgpu::LaunchOp>()) {
      SmallVector<hlgpu::TensorMmaOp> products;
      launch.walk([&](hlgpu::TensorMmaOp mma) { products.push_back(mma); });
      for (hlgpu::TensorMmaOp mma : products) {
        if (SmallVector<Operation *> ops = loneProduct(mma); !ops.empty()) {
          specialize(mma, ops);
          break;
        }
      }
    }
  }
};
} // namespace

} // namespace tilec
