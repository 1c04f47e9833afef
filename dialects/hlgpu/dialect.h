#pragma once

#include "dialects/hl/dialect.h"
#include "layout/mma.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

#include "dialects/hlgpu/dialects.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hlgpu/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hlgpu/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialects/hlgpu/ops.h.inc"

namespace tilec::hlgpu {

using layout::Layout;

inline bool hasLayout(RankedTensorType type) {
  return isa_and_nonnull<LayoutAttr>(type.getEncoding());
}
Layout layoutOf(RankedTensorType type);
inline Layout layoutOf(Value tile) { return layoutOf(hl::tileTypeOf(tile)); }
RankedTensorType withLayout(RankedTensorType type, const Layout &layout);

/// The 32-bit registers that each thread needs for a tile with a layout.
int64_t registersFor(Value tile);

/// The bits of a position in the result that the source lacks.
uint32_t repeatedBits(hl::BroadcastOp broadcast);

/// The layout in which a copy's threads take their shares of the tile.
Layout layoutOf(CopyAsyncOp copy);

} // namespace tilec::hlgpu
