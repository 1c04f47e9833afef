// A transpose moves no register, so passes look through it.
#pragma once

#include "dialects/hl/dialect.h"

namespace tilec::hl {

inline RankedTensorType transposedType(RankedTensorType matrix) {
  return matrix.clone({matrix.getDimSize(1), matrix.getDimSize(0)});
}

/// The transpose of a tile of rank 2.
inline Value transposed(ImplicitLocOpBuilder &b, Value tile) {
  RankedTensorType type = transposedType(tileTypeOf(tile));
  if (auto splat = tile.getDefiningOp<SplatOp>())
    return SplatOp::create(b, type, splat.getValue());
  return TransposeOp::create(b, type, tile, ArrayRef<int64_t>{1, 0});
}

inline Value beforeTransposes(Value tile) {
  auto transpose = tile.getDefiningOp<TransposeOp>();
  return transpose ? beforeTransposes(transpose.getSource()) : tile;
}

/// The uses of a tile and of its transposes.
inline SmallVector<OpOperand *> usesThroughTransposes(Value tile) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : tile.getUses()) {
    if (auto transpose = dyn_cast<TransposeOp>(use.getOwner()))
      uses.append(usesThroughTransposes(transpose));
    else
      uses.push_back(&use);
  }
  return uses;
}

} // namespace tilec::hl
