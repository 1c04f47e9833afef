#pragma once

#include "dialects/hl/dialect.h"
#include "layout/swizzle_atoms.h"
#include "mma/engine.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

namespace tilec::hlgpu {

/// One side of a matrix product: a tile or a buffer for each of its terms.
struct MmaOperand {
  bool isBuffer() const { return !hl::isTile(terms.front()); }
  /// The matrix that is multiplied.
  RankedTensorType type() const;
  /// Whether neighbours along the contracted axis are neighbours in the buffer.
  bool isKMajor() const { return isLeft != transposed; }

  OperandRange terms;
  /// Null for the first.
  Value slot;
  bool transposed, isLeft;
};

/// The registers for each thread of a launch.
struct RegisterBudget {
  /// What all start with.
  int64_t entry;
  /// What the roles' warps keep, and what the others then have.
  int64_t roles, rest;
};

} // namespace tilec::hlgpu

#include "dialects/hlgpu/dialects.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hlgpu/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hlgpu/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialects/hlgpu/ops.h.inc"

namespace tilec::hlgpu {

using layout::Layout;

/// Tensor memory has 512 columns, each of 128 words.
inline constexpr int64_t tensorColumnBytes = 512, tensorMemoryBytes = 512 * tensorColumnBytes;

const MmaEngine &rulesOf(hl::Engine engine);

inline AllocOp allocOf(Value buffer) { return buffer.getDefiningOp<AllocOp>(); }

/// Whether threads read the buffer with ordinary loads.
inline bool isLoadedFrom(Value buffer) {
  return !allocOf(buffer).getTensorMemory() &&
         llvm::any_of(buffer.getUsers(), llvm::IsaPred<ReadOp>);
}

inline bool hasLayout(RankedTensorType type) {
  return isa_and_nonnull<LayoutAttr>(type.getEncoding());
}
Layout layoutOf(RankedTensorType type);
inline Layout layoutOf(Value tile) { return layoutOf(hl::tileTypeOf(tile)); }
RankedTensorType withLayout(RankedTensorType type, const Layout &layout);

/// The 32-bit registers that each thread needs for a tile with a layout.
int64_t registersFor(Value tile);

bool isZeroTile(Value tile);

/// The bits of a position in the result that the source lacks.
uint32_t repeatedBits(hl::BroadcastOp broadcast);

/// The layout in which a copy's threads take their shares of the tile.
Layout layoutOf(CopyAsyncOp copy);

} // namespace tilec::hlgpu
