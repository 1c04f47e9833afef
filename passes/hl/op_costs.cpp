#include "passes/hl/op_costs.h"

#include "dialects/hl/transposes.h"

#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/RegionUtils.h>

namespace tilec {

static bool movesNothing(Operation *op) {
  return isa<hl::ReshapeOp, hl::BroadcastOp, hl::TransposeOp, hl::BitcastOp>(op);
}

OpCosts::OpCosts(hl::KernelOp kernel) {
  auto isCheap = [&](Value value) { return !hl::isTile(value) || cheap.contains(value); };
  kernel.walk([&](Operation *op) {
    if (isa<hl::SplatOp, hl::IndexOp, arith::ConstantOp>(op) ||
        ((hl::isPointwise(op) || movesNothing(op)) && llvm::all_of(op->getOperands(), isCheap)))
      cheap.insert_range(op->getResults());
  });
}

bool isLoadedOperand(Value tile) {
  tile = hl::beforeTransposes(tile);
  return isa_and_nonnull<hl::LoadOp, hl::GatherOp>(tile.getDefiningOp()) &&
         llvm::all_of(hl::usesThroughTransposes(tile), [](OpOperand *use) {
           return isa<hl::DotOp>(use->getOwner()) && use->getOperandNumber() < 2;
         });
}

double OpCosts::specialFunctions(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) ? !isa<math::FmaOp, math::AbsFOp>(op)
                                                  : isa<arith::DivFOp>(op);
}

double OpCosts::instructions(Operation *op) const {
  Value result = op->getResult(0);
  if (llvm::all_of(op->getOperands(), [](Value each) { return each.getDefiningOp<hl::SplatOp>(); }))
    return 0;
  // Addresses and masks are mostly folded away, or left to the loop's last iteration.
  Type element = getElementTypeOrSelf(result);
  if (cheap.contains(result) ? element.isInteger(64) || element.isInteger(1)
                             : isa<arith::SelectOp>(op) && cheap.contains(op->getOperand(0)))
    return 0.15;
  if (specialFunctions(op)) {
    auto flags = dyn_cast<arith::ArithFastMathInterface>(op);
    return flags && flags.getFastMathFlagsAttr().getValue() != arith::FastMathFlags::none ? 1.5 : 8;
  }
  if (isa<arith::MulFOp>(op) && result.hasOneUse() &&
      isa<arith::AddFOp, arith::SubFOp>(*result.user_begin()))
    return 0;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::FloorDivSIOp,
          arith::CeilDivSIOp>(op))
    return 10;
  // These take two elements at a time.
  if (isa<arith::TruncFOp, hl::Fp8CastOp>(op))
    return 0.5;
  return hl::elementBytes(element) == 8 ? 2 : 1;
}

/// A pointwise result with one use is computed element by element as it is used, so its operands
/// are what stays in registers.
void OpCosts::addHolders(Value value, llvm::SetVector<Value> &live) const {
  if (!hl::isTile(value) || cheap.contains(value))
    return;
  Operation *op = value.getDefiningOp();
  bool isPassing = op && hl::isPointwise(op) && value.hasOneUse() &&
                   value.user_begin()->getBlock() == op->getBlock() &&
                   !isa<hl::DotOp, hl::YieldOp>(*value.user_begin());
  if (!isPassing && !(op && movesNothing(op))) {
    live.insert(value);
    return;
  }
  for (Value operand : op->getOperands())
    addHolders(operand, live);
}

void OpCosts::addLiveSets(Block &block, const llvm::SetVector<Value> &outside,
                          SmallVector<SmallVector<Value>> &sets) const {
  llvm::SetVector<Value> live = outside;
  for (Operation &op : llvm::reverse(block)) {
    bool isHeld = false;
    for (Value result : op.getResults())
      isHeld |= live.remove(result);
    if (!isHeld && (hl::isPointwise(&op) || movesNothing(&op)))
      continue;
    if (auto loop = dyn_cast<hl::LoopOp>(op)) {
      visitUsedValuesDefinedAbove(loop.getRegion(), loop.getRegion(),
                                  [&](OpOperand *use) { addHolders(use->get(), live); });
      addLiveSets(*loop.getBody(), live, sets);
    }
    for (Value operand : op.getOperands())
      addHolders(operand, live);
    sets.emplace_back(live.getArrayRef());
  }
}

SmallVector<SmallVector<Value>> OpCosts::liveSets(hl::LoopOp loop) const {
  SmallVector<SmallVector<Value>> sets;
  addLiveSets(*loop.getBody(), {}, sets);
  return sets;
}

} // namespace tilec
