#pragma once

#include "dialects/hl/dialect.h"
#include "layout/swizzle_atoms.h"
#include "mma/engine.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

namespace tilec::hlgpu {

class RoleOp;

/// One side of an MMA: a tile or a buffer for each of its parts. An x3 precision has three.
struct MmaOperand {
  bool isBuffer() const { return !hl::isTile(parts.front()); }
  /// The matrix that is multiplied.
  RankedTensorType type() const;
  /// Whether neighbours along the contracted axis are neighbours in the buffer.
  bool isKMajor() const { return isLeft != transposed; }

  OperandRange parts;
  /// Null for the first.
  Value slot;
  bool transposed, isLeft;
};

/// The asynchronous work that a thread has started and not yet waited for.
struct InFlight : SideEffects::Resource::Base<InFlight> {
  StringRef getName() final { return "InFlight"; }
};

/// What a role has told the others through its queues.
struct Signals : SideEffects::Resource::Base<Signals> {
  StringRef getName() final { return "Signals"; }
};

} // namespace tilec::hlgpu

#include "dialects/hlgpu/dialects.h.inc"
#include "dialects/hlgpu/enums.h.inc"
#include "dialects/hlgpu/op-interfaces.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/hlgpu/attrdefs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/hlgpu/typedefs.h.inc"
#define GET_OP_CLASSES
#include "dialects/hlgpu/ops.h.inc"

namespace tilec::hlgpu {

using layout::Layout;

inline constexpr int64_t maxWarps = 32, warpgroupWarps = 4, maxRegisters = 255, namedBarriers = 16;
/// The largest cluster that every card which has them can run.
inline constexpr int64_t maxCluster = 8;
inline constexpr int64_t mbarrierBytes = 8;
/// The bits that a sort's key may use of a single i64. Such keys are in the same order as the f64s
/// with their bits, none of which is a NaN.
inline constexpr unsigned wideKeyBits = 62;
/// The most MMAs that a role may have in flight. `tcgen05` has an mbarrier for each.
inline constexpr int64_t maxMmasInFlight = 4;

/// Tensor memory has 512 columns, each of 128 words.
inline constexpr int64_t tensorColumnBytes = 512, tensorMemoryBytes = 512 * tensorColumnBytes;

const MmaEngine &rulesOf(hl::Engine engine);

MmaFormat mmaFormatOf(Type element, const MmaEngine &engine);

inline Transport transportOf(Operation *op) {
  auto choice = op->getAttrOfType<TransportChoiceAttr>(TransportChoiceAttr::key);
  return choice ? choice.getTransport() : Transport::Pointer;
}
inline bool isAsync(Transport transport) {
  return transport == Transport::CpAsync || transport == Transport::Tma;
}

inline RoleOp roleOf(Operation *op) { return op->getParentOfType<RoleOp>(); }

inline bool isBuffer(Value value) { return isa<BufferType>(value.getType()); }
inline AllocOp allocOf(Value buffer) { return buffer.getDefiningOp<AllocOp>(); }
inline bool isInTensorMemory(Value buffer) { return allocOf(buffer).getTensorMemory(); }

/// Whether `op` puts data in `buffer`: as a write, a copy, or an MMA that accumulates there.
bool fills(Operation *op, Value buffer);
/// What has to finish before an op that fills or reads a buffer is done with it.
Completion completionOf(Operation *op);
/// Has `op` use that slot of `buffer` in place of the first.
void useSlot(Operation *op, Value buffer, Value slot);
/// Whether the threads of `role` read the buffer with ordinary loads from shared memory.
bool isReadByThreads(Value buffer, RoleOp role);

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
