// Whether the arithmetic around a loop's MMAs takes long enough to be worth hiding behind them.
#pragma once

#include "dialects/hlgpu/dialect.h"

namespace tilec {

/// The cycles for which `op` occupies a multiprocessor's special function units, of which it
/// has 16. Other arithmetic is eight times as fast, and is easily hidden by the warps drifting
/// apart.
inline int64_t specialFunctionCycles(Operation *op) {
  bool isSpecial = isa<math::MathDialect>(op->getDialect()) ? !isa<math::FmaOp, math::AbsFOp>(op)
                                                            : isa<arith::DivFOp>(op);
  return isSpecial && hl::isTile(op->getResult(0))
             ? hl::tileTypeOf(op->getResult(0)).getNumElements() / 16
             : 0;
}

inline int64_t tensorCoreCycles(hlgpu::MmaOp mma) {
  MmaShape shape = mma.getMmaShape();
  return int64_t{shape.batch} * shape.m * shape.n * (mma.getDepth() - mma.getStart()) *
         mma.getLhs().size() / shape.engine.rate(shape.operands);
}

/// The ops that run after `first` and before `next`, which is in the next iteration unless it comes
/// later in their block.
inline SmallVector<Operation *> opsBetween(Operation *first, Operation *next) {
  SmallVector<Operation *> ops;
  for (Operation *op = first->getNextNode(); op != next;
       op = op->getNextNode() ? op->getNextNode() : &op->getBlock()->front())
    ops.push_back(op);
  return ops;
}

inline bool isWorthOverlapping(hlgpu::MmaOp first, hlgpu::MmaOp next) {
  // Attention has an eighth at a head size of 256, and more at smaller ones.
  constexpr int64_t leastShare = 8;
  int64_t cycles = llvm::sum_of(llvm::map_range(opsBetween(first, next), specialFunctionCycles));
  return cycles && cycles * leastShare >= tensorCoreCycles(first) + tensorCoreCycles(next);
}

} // namespace tilec
