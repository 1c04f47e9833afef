#include "passes/analysis/misalignment.h"

#include "dialects/hl/access.h"

namespace tilec {

/// With fewer lanes along a row, the ends would be too much of it.
constexpr int64_t leastLanes = 8;

bool suitsMisalignedVectors(hl::Access access, Facts &facts) {
  hl::TensorOp argument = hl::argumentOf(access.getTensor());
  RankedTensorType tile = access.getTileType();
  // A load reads past its row, so the tensor must have no gaps, and nothing may write it.
  bool mayReadAround = argument.getRole() == hl::Role::Input && argument.getStrides().empty();
  if (!(isa<hl::LoadOp>(*access) ? mayReadAround : isa<hl::StoreOp>(*access)))
    return false;
  // A warp's 4-byte accesses already fill a cache line.
  int64_t bytes = hl::elementBytes(tile.getElementType());
  return hl::isContiguous(access) && hl::hasUnitStride(argument) &&
         tile.getShape().back() >= leastLanes * misalignedRun &&
         facts.shiftedWidth(access) * bytes < 4;
}

int64_t lanesAlongRow(RankedTensorType tile, const layout::Layout &layout) {
  int64_t lanes = 1;
  for (uint32_t step : layout.lanes())
    if (step == lanes * misalignedRun && step < tile.getShape().back())
      lanes *= 2;
    else
      break;
  return lanes;
}

bool movesMisalignedVectors(hl::Access access, const layout::Layout &layout, Facts &facts) {
  return suitsMisalignedVectors(access, facts) && layout.runLength() == misalignedRun &&
         lanesAlongRow(access.getTileType(), layout) >= leastLanes;
}

} // namespace tilec
