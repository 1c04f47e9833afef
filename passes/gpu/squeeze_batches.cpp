#include "dialects/hl/access.h"
#include "dialects/hl/search.h"
#include "passes/analysis/facts.h"
#include "passes/passes.h"
#include "passes/tile_builder.h"

namespace tilec {

#define GEN_PASS_DEF_SQUEEZEBATCHES
#include "passes/passes.h.inc"

/// How many leading axes of size 1 a value can lose, and still be a matrix.
static size_t unitAxes(Value value) {
  if (!hl::isTile(value) || hl::tileTypeOf(value).getRank() < 2)
    return 0;
  return hl::batchOf(hl::tileTypeOf(value))
      .take_while([](int64_t size) { return size == 1; })
      .size();
}

static RankedTensorType squeezedType(Value tile, size_t count) {
  return hl::tileTypeOf(tile).clone(hl::tileTypeOf(tile).getShape().drop_front(count));
}

static void squeeze(OpOperand &use, size_t count) {
  Value tile = use.get();
  if (!count || !hl::isTile(tile))
    return;
  RankedTensorType type = squeezedType(tile, count);
  if (auto reshape = tile.getDefiningOp<hl::ReshapeOp>(); reshape && !reshape.regroups())
    tile = reshape.getSource();
  use.set(TileBuilder(use.getOwner()).reshape(tile, type.getShape()));
}

/// The value's users get its old shape back, until they are squeezed in their turn.
static void squeeze(Value tile, size_t count) {
  if (!count)
    return;
  OpBuilder b(tile.getContext());
  b.setInsertionPointAfterValue(tile);
  auto restored = hl::ReshapeOp::create(b, tile.getLoc(), tile.getType(), tile);
  tile.replaceAllUsesExcept(restored, restored);
  tile.setType(squeezedType(tile, count));
}

/// Drops the first `count` extents, unless one of them may leave nothing valid.
static bool dropExtents(MutableOperandRange extents, size_t count, Facts &facts) {
  if (llvm::any_of(OperandRange(extents).take_front(count),
                   [&](Value extent) { return facts.min(extent) < 1; }))
    return false;
  extents.erase(0, count);
  return true;
}

/// Adjusts the op's attributes and extents, and gives the axes that all its tiles are to lose.
static size_t prepare(Operation *op, Facts &facts) {
  if (auto access = dyn_cast<hl::Access>(op)) {
    size_t count = unitAxes(hl::tileOf(access));
    if (!count || !dropExtents(access.getExtentsMutable(), count, facts))
      return 0;
    op->setAttr("dims", Builder(op).getDenseI64ArrayAttr(access.getDims().drop_front(count)));
    return count;
  }
  if (auto reduce = dyn_cast<hl::ReduceOp>(op)) {
    size_t count = std::min<size_t>(unitAxes(reduce.getSource()), reduce.getAxis());
    reduce.setAxis(reduce.getAxis() - count);
    return count;
  }
  size_t count = op->getNumResults() ? unitAxes(op->getResult(0)) : 0;
  if (!count)
    return 0;
  if (auto mask = dyn_cast<hl::MaskOp>(op))
    return dropExtents(mask.getExtentsMutable(), count, facts) ? count : 0;
  if (auto transpose = dyn_cast<hl::TransposeOp>(op)) {
    ArrayRef<int64_t> order = transpose.getOrder();
    if (!llvm::equal(order.take_front(count), llvm::seq<int64_t>(count)))
      return 0;
    transpose.setOrder(llvm::map_to_vector(order.drop_front(count),
                                           [&](int64_t axis) -> int64_t { return axis - count; }));
    return count;
  }
  return hl::isPointwise(op) || isa<hl::DotOp, hl::SplatOp, hl::BroadcastOp>(op) ? count : 0;
}

static void squeeze(Operation *op, Facts &facts) {
  if (isa<scf::ForOp, scf::IfOp, scf::YieldOp>(op)) {
    for (OpOperand &use : op->getOpOperands())
      squeeze(use, unitAxes(use.get()));
    if (auto loop = dyn_cast<scf::ForOp>(op))
      for (Value carried : loop.getRegionIterArgs())
        squeeze(carried, unitAxes(carried));
    for (Value result : op->getResults())
      squeeze(result, unitAxes(result));
    return;
  }
  size_t count = prepare(op, facts);
  for (OpOperand &use : op->getOpOperands())
    squeeze(use, count);
  for (Value result : op->getResults())
    squeeze(result, count);
}

namespace {
struct SqueezeBatches : impl::SqueezeBatchesBase<SqueezeBatches> {
  void runOnKernel() override {
    getOperation().walk([](hlgpu::RoleOp role) {
      if (!hl::contains<hl::DotOp>(role, [](hl::DotOp dot) { return unitAxes(dot) > 0; }))
        return;
      SmallVector<Operation *> ops;
      role.walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
      Facts facts;
      for (Operation *op : ops)
        squeeze(op, facts);
      eraseDeadOps(role);
    });
  }
};
} // namespace

} // namespace tilec
