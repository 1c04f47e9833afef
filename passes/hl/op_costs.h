// What a tile costs in instructions and registers, as far as the traced kernel shows.
#pragma once

#include "dialects/hl/dialect.h"

#include <llvm/ADT/SetVector.h>

namespace tilec {

class OpCosts {
public:
  explicit OpCosts(hl::KernelOp kernel);

  /// For each element of the result of a pointwise op.
  double instructions(Operation *op) const;
  static double specialFunctions(Operation *op);

  /// The sets of tiles that are in registers together, at each point in `loop`.
  SmallVector<SmallVector<Value>> liveSets(hl::LoopOp loop) const;

private:
  void addHolders(Value value, llvm::SetVector<Value> &live) const;
  void addLiveSets(Block &block, const llvm::SetVector<Value> &outside,
                   SmallVector<SmallVector<Value>> &sets) const;

  /// The tiles that come from indices and constants alone, and so are made where they are needed.
  DenseSet<Value> cheap;
};

/// Whether `tile` is a load or a gather that dots alone use, and as it is.
bool isLoadedOperand(Value tile);

} // namespace tilec
