#include "passes/gpu/tile_order.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

namespace tilec {

/// `slopes` has those of the op's operands that are not 0.
static double slopeOf(Operation *op, const DenseMap<Value, double> &slopes) {
  if (op->getNumOperands() != 2)
    return 0;
  double left = slopes.lookup(op->getOperand(0)), right = slopes.lookup(op->getOperand(1));
  std::optional<int64_t> constant = getConstantIntValue(op->getOperand(1));
  return llvm::TypeSwitch<Operation *, double>(op)
      .Case([&](arith::AddIOp) { return left + right; })
      .Case([&](arith::SubIOp) { return left - right; })
      .Case([&](arith::MulIOp) { return (left + right) * constant.value_or(1); })
      .Case<arith::DivSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp>(
          [&](auto) { return constant > 0 ? left / *constant : left; })
      // A length is cut to a constant only to make it a tile's, and to a size only at the last
      // tile.
      .Case([&](arith::MinSIOp) {
        return constant ? 0 : left && right ? (left + right) / 2 : left + right;
      })
      // The start of a window stays at 0 for the first tiles.
      .Case([&](arith::MaxSIOp) { return (left + right) / 2; })
      .Default([](Operation *) { return 0; });
}

double growthOfWork(hl::LoopOp grid, int64_t axis) {
  DenseMap<Value, double> slopes{{grid.getIds()[axis], 1}};
  double growth = 0;
  grid.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      growth += slopes.lookup(loop.getUpperBound());
    else if (double slope = slopeOf(op, slopes))
      slopes[op->getResult(0)] = slope;
  });
  return growth;
}

} // namespace tilec
