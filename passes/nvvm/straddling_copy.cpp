#include "passes/nvvm/straddling_copy.h"

#include "dialects/hl/access.h"
#include "passes/nvvm/unrolling.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// Null if the tile never does.
static Value straddlesStart(Emitter &e, hlgpu::PushOp push) {
  std::optional<TensorBox::Window> window = TensorBox(push).window;
  Value offset = window ? push.getOffsets()[window->dim] : nullptr;
  if (!offset || e.facts.min(offset) >= 0)
    return nullptr;
  // TMA itself zeroes a tile that ends before the tensor, unless that coordinate has others in it.
  if (window->folded.empty())
    return e.fold<arith::CmpIOp>(CmpIPredicate::uge, e.scalar(offset), e.i64(-window->length));
  return e.fold<arith::CmpIOp>(CmpIPredicate::slt, e.scalar(offset), e.i64(0));
}

/// The address of the element at `position`, an i32, and whether it exists.
static std::pair<Value, Value> locate(Emitter &e, hlgpu::PushOp push, Value position) {
  RankedTensorType tile = push.getTileType();
  OperandRange sizes = hl::sizesOf(push.getTensor()), strides = hl::stridesOf(push.getTensor());
  Values indices = llvm::map_to_vector(push.getOffsets(), [&](Value v) { return e.scalar(v); });
  Value exists;
  for (auto [axis, dim, extent] : llvm::enumerate(push.getDims(), push.getExtents())) {
    uint32_t mask = layout::axisMask(tile.getShape(), axis);
    Value bits = e.fold<arith::AndIOp>(position, e.i32(mask));
    Value coordinate = e.fold<arith::ExtUIOp>(
        e.b.getI64Type(), e.fold<arith::ShRUIOp>(bits, e.i32(mask ? std::countr_zero(mask) : 0)));
    indices[dim] = e.fold<arith::AddIOp>(indices[dim], coordinate);
    exists =
        e.both(exists, e.fold<arith::CmpIOp>(CmpIPredicate::slt, coordinate, e.scalar(extent)));
  }
  Value elements = e.i64(0);
  for (auto [dim, index, size] : llvm::enumerate(indices, sizes)) {
    exists = e.both(exists, e.fold<arith::CmpIOp>(CmpIPredicate::ult, index, e.scalar(size)));
    if (strides.empty())
      elements = e.fold<arith::MulIOp>(elements, e.scalar(size));
    elements = e.fold<arith::AddIOp>(
        elements, strides.empty() ? index : e.fold<arith::MulIOp>(index, e.scalar(strides[dim])));
  }
  Value bytes = e.fold<arith::MulIOp>(elements, e.i64(hl::elementBytes(tile.getElementType())));
  return {e.advance(e.scalar(push.getTensor()), bytes), exists};
}

/// Afterwards any lane of the leading warp may announce that the slot is full.
static void copyWithoutTma(Emitter &e, hlgpu::PushOp push, Value destination) {
  RankedTensorType tile = push.getTileType();
  int64_t elementBytes = hl::elementBytes(tile.getElementType());
  uint32_t width = vectorBytes / elementBytes;
  auto loop = scf::ForOp::create(e.b, e.i32(0), e.i32(tile.getNumElements()), e.i32(32 * width));
  forbidUnrolling(loop);
  e.b.setInsertionPointToStart(loop.getBody());
  Value inWarp = e.threadTerm({width, 2 * width, 4 * width, 8 * width, 16 * width});
  Value position = e.fold<arith::AddIOp>(loop.getInductionVar(), inWarp);
  auto [address, exists] = locate(e, push, position);
  auto steps = llvm::map_to_vector(*hlgpu::allocOf(push.getBuffer()).getSwizzle(),
                                   [&](int32_t step) -> uint32_t { return step * elementBytes; });
  Value isInTile =
      e.fold<arith::CmpIOp>(CmpIPredicate::ult, position, e.i32(tile.getNumElements()));
  // Reading none of the bytes fills them with zeros.
  Instruction copy(e);
  copy.guard(e.both(e.cta->leads(), isInTile))
      << "cp.async.cg.shared.global [" << e.advance(destination, e.linear(position, steps))
      << "], [" << address << "], 16, "
      << e.fold<arith::SelectOp>(exists, e.i32(vectorBytes), e.i32(0));
  copy.emit();

  e.b.setInsertionPointAfter(loop);
  (Instruction(e) << "cp.async.wait_all").emit();
  (Instruction(e) << "fence.proxy.async.shared::cta").emit();
  (Instruction(e) << "bar.warp.sync 0xffffffff").emit();
}

// All warps of the role take this branch alike, so LLVM may do with it as it likes.
Value pushIfStraddling(Emitter &e, hlgpu::PushOp push, const Cursor &back) {
  Value straddles = straddlesStart(e, push);
  if (!straddles)
    return nullptr;
  hlgpu::AllocOp queue = hlgpu::allocOf(push.getBuffer());
  Value enabled = push.getEnabled() ? e.scalar(push.getEnabled()) : nullptr;
  auto branch = scf::IfOp::create(e.b, e.both(enabled, straddles), /*withElseRegion=*/false);
  e.b.setInsertionPointToStart(branch.thenBlock());
  ElectedBlock wait(e, e.cta->leads());
  appendWaitUntilFree(e, wait, queue, back);
  wait.close();
  copyWithoutTma(e, push, e.cta->slotAddress(queue, back.slot));
  ElectedBlock arrival(e, e.cta->leads());
  appendArrival(arrival, e.cta->fullBarrier(queue, back.slot));
  arrival.close();
  e.b.setInsertionPointAfter(branch);
  return e.fold<arith::XOrIOp>(straddles, e.constant(e.b.getI1Type(), 1));
}

} // namespace tilec::nvvm
