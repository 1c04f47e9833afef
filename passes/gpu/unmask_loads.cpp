#include "dialects/hl/access.h"
#include "passes/analysis/misalignment.h"
#include "passes/passes.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

#define GEN_PASS_DEF_UNMASKLOADS
#include "passes/passes.h.inc"

/// Whether each element of the op's results depends only on elements of `tile` in its own column.
static bool keepsColumns(Operation *op, Value tile) {
  if (!isa<hl::BroadcastOp, hl::ReshapeOp>(op))
    return hl::isPointwise(op);
  ArrayRef<int64_t> shape = hl::tileTypeOf(op->getResult(0)).getShape();
  return !shape.empty() && shape.back() == hl::tileTypeOf(tile).getShape().back();
}

/// Whether every use of the tile's columns from `extent` on ends at a store or a mask that ignores
/// them.
static bool isUnseenPast(Value first, Value extent, Facts &facts) {
  llvm::SetVector<Value> reached;
  reached.insert(first);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value tile = reached[next];
    for (Operation *user : tile.getUsers()) {
      Value end;
      if (auto mask = dyn_cast<hl::MaskOp>(user); mask && mask.getOther() != tile)
        end = mask.getExtents().back();
      else if (auto access = dyn_cast<hl::Access>(user))
        end = access.getExtents().back();
      if (!end && keepsColumns(user, tile))
        reached.insert_range(user->getResults());
      else if (!end || !facts.isAtMost(end, extent))
        return false;
    }
  }
  return true;
}

namespace {
struct UnmaskLoads : impl::UnmaskLoadsBase<UnmaskLoads> {
  void runOnKernel() override {
    Facts facts;
    getOperation().walk([&](hl::LoadOp load) {
      bool masksInRegisters = facts.shiftedWidth(load) > facts.alignedWidth(load) ||
                              suitsMisalignedVectors(load, facts);
      if (!masksInRegisters || !isUnseenPast(load, load.getExtents().back(), facts))
        return;
      OpBuilder b(load);
      load.getExtentsMutable()[load.getExtents().size() - 1].set(
          hl::constantI64(b, load.getLoc(), load.getType().getShape().back()));
    });
  }
};
} // namespace

} // namespace tilec
