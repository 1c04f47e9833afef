// Copies between a tensor and a buffer by the tensor memory accelerator.
#include "dialects/hl/access.h"
#include "passes/nvvm/cta.h"
#include "passes/nvvm/straddling_copy.h"

namespace tilec::nvvm {

static Value firstCoordinate(Emitter &e, hl::Access access, int64_t dim) {
  Value offset = access.getOffsets()[dim], clamped = e.scalar(offset);
  // A store cannot start before the tensor, but is as idle past its end.
  if (e.facts.min(offset) < 0 && !llvm::is_contained(access.getDims(), dim))
    return e.fold<arith::TruncIOp>(e.b.getI32Type(),
                                   e.fold<arith::MinUIOp>(clamped, e.i64(maxTmaSize)));
  if (e.facts.max(offset) > maxTmaSize)
    clamped = e.fold<arith::MinSIOp>(clamped, e.i64(maxTmaSize));
  if (e.facts.min(offset) < -maxTmaSize)
    clamped = e.fold<arith::MaxSIOp>(clamped, e.i64(-maxTmaSize));
  return e.fold<arith::TruncIOp>(e.b.getI32Type(), clamped);
}

/// In units of 16 bytes, as an i32. `dim` is not the last.
static Value strideInVectors(Emitter &e, hl::Access access, int64_t dim) {
  Value elements = e.i64(1);
  if (OperandRange strides = hl::stridesOf(access.getTensor()); !strides.empty())
    elements = e.scalar(strides[dim]);
  else
    for (Value size : hl::sizesOf(access.getTensor()).drop_front(dim + 1))
      elements = e.fold<arith::MulIOp>(elements, e.scalar(size));
  int64_t perVector = vectorBytes / hl::elementBytes(access.getTileType().getElementType());
  return e.fold<arith::TruncIOp>(e.b.getI32Type(),
                                 e.fold<arith::DivUIOp>(elements, e.i64(perVector)));
}

/// Makes the first coordinate of its dimension one in the window, and gives where that ends.
static Value placeWindow(Emitter &e, hl::Access access, const TensorBox::Window &window,
                         Values &first) {
  OperandRange sizes = hl::sizesOf(access.getTensor()), offsets = access.getOffsets();
  Value left = e.fold<arith::SubIOp>(e.scalar(sizes[window.dim]), e.scalar(offsets[window.dim]));
  Value rows = e.clampToAxis(
      e.fold<arith::MinSIOp>(e.scalar(access.getExtents()[window.axis]), left), window.length);
  Value end = e.fold<arith::AddIOp>(first[window.dim], rows);
  if (!window.folded.empty()) {
    // TMA cannot check an index that the map leaves out, so a tile outside the tensor gets no rows.
    Value exists = e.fold<arith::CmpIOp>(arith::CmpIPredicate::ne, rows, e.i32(0));
    end = e.fold<arith::MulIOp>(end, strideInVectors(e, access, window.dim));
    for (int64_t dim : window.folded) {
      exists = e.both(exists, e.fold<arith::CmpIOp>(arith::CmpIPredicate::ult,
                                                    e.scalar(offsets[dim]), e.scalar(sizes[dim])));
      end = e.fold<arith::AddIOp>(
          end, e.fold<arith::MulIOp>(first[dim], strideInVectors(e, access, dim)));
    }
    rows = e.fold<arith::SelectOp>(exists, rows, e.i32(0));
    end = e.fold<arith::SelectOp>(exists, end, e.i32(0));
  }
  first[window.dim] = e.fold<arith::SubIOp>(e.i32(windowRows), rows);
  return end;
}

/// Calls `copy` for each box of the tile, with its place in the slot and its coordinates, innermost
/// first. Of a multicast tile, it gives only this CTA's boxes.
static void forEachBox(Emitter &e, hl::Access access, hlgpu::AllocOp alloc, Value slot,
                       function_ref<void(Value, const Values &)> copy) {
  TensorBox box(access);
  layout::SwizzleAtoms atoms = alloc.getAtoms();
  ArrayRef<int64_t> shape = access.getTileType().getShape();
  uint32_t outside = 0;
  for (auto [axis, dim] : llvm::enumerate(access.getDims()))
    outside |= layout::deposit(-box.sizes[dim], layout::axisMask(shape, axis));
  Values first = llvm::map_to_vector(llvm::seq<int64_t>(box.sizes.size()),
                                     [&](int64_t dim) { return firstCoordinate(e, access, dim); });
  Value windowEnd = box.window ? placeWindow(e, access, *box.window, first) : nullptr;
  Value start = e.cta->slotAddress(alloc, slot);
  auto store = dyn_cast<hlgpu::StoreAsyncOp>(*access);
  uint32_t skipped = store ? store.getSkipped() : 0;
  auto along = [&](uint32_t position, size_t axis) {
    uint32_t coordinate = layout::extract(position, layout::axisMask(shape, axis));
    return axis + 1 == shape.size() ? layout::deposit(coordinate, ~skipped) : coordinate;
  };
  auto offsetOf = [&](uint32_t position) {
    return atoms.offsetOf(position / atoms.columns, position % atoms.columns);
  };
  if (alloc.getSharing() == hlgpu::Sharing::Multicast) {
    std::vector<uint32_t> steps = layout::bitsOf(outside);
    steps.resize(llvm::Log2_64(alloc.getCtas()));
    outside &= ~layout::multiply(steps, ~0U);
    start = e.advance(start, e.linear(e.cta->rank(), llvm::map_to_vector(steps, offsetOf)));
    for (auto [axis, dim] : llvm::enumerate(access.getDims()))
      first[dim] = e.fold<arith::AddIOp>(
          first[dim], e.linear(e.cta->rank(), llvm::map_to_vector(steps, [&](uint32_t step) {
                                 return along(step, axis);
                               })));
  }
  for (uint32_t index : llvm::seq(1U << std::popcount(outside))) {
    uint32_t position = layout::deposit(index, outside);
    Values coordinates = first;
    for (auto [axis, dim] : llvm::enumerate(access.getDims()))
      coordinates[dim] = e.fold<arith::AddIOp>(first[dim], e.i32(along(position, axis)));
    if (box.window) {
      for (int64_t dim : llvm::reverse(box.window->folded))
        coordinates.erase(coordinates.begin() + dim);
      coordinates.insert(coordinates.begin(), {e.i32(windowRows), windowEnd});
    }
    std::ranges::reverse(coordinates);
    copy(e.advance(start, e.i32(offsetOf(position))), coordinates);
  }
}

static void appendBox(Emitter &e, Instruction &block, hl::Access access,
                      const Values &coordinates) {
  block << "[" << e.cta->tensorMap(TensorBox(access)) << ", {";
  llvm::interleave(coordinates, [&](Value each) { block << each; }, [&] { block << ", "; });
  block << "}]";
}

void emitOp(Emitter &e, hlgpu::PushOp op) {
  hlgpu::AllocOp queue = hlgpu::allocOf(op.getBuffer());
  Cursor back = cursorOf(e, op, queue);
  Value enabled = e.scalar(op.getEnabled());
  Value full = e.cta->fullBarrier(queue, back.slot), policy = cachePolicy(e, op.getEviction());
  RankedTensorType tile = op.getTileType();

  Value byTma = pushIfStraddling(e, op, back);
  ElectedBlock block(e, e.both(e.cta->leads(), e.both(enabled, byTma)));
  appendWaitUntilFree(e, block, queue, back);
  bool isPaired = queue.getSharing() == hlgpu::Sharing::Paired;
  bool isMulticast = queue.getSharing() == hlgpu::Sharing::Multicast;
  // Both halves of a pair count their bytes on the first CTA's mbarrier.
  std::string barrier = block.name(full);
  if (isPaired)
    block << ".reg .b32 first;\n\tmapa.shared::cluster.u32 first, "
          << std::exchange(barrier, "first") << ", 0;\n\t";
  block << "@elected mbarrier.arrive.expect_tx.shared::" << (isPaired ? "cluster" : "cta")
        << ".b64 _, [" << barrier << "], " << Twine(hl::tileBytes(tile)) << ";\n\t";
  forEachBox(e, op, queue, back.slot, [&](Value address, const Values &coordinates) {
    block << "@elected cp.async.bulk.tensor." << Twine(coordinates.size()) << "d"
          << (isPaired ? ".cta_group::2" : "")
          << ".shared::" << (queue.getSharing() ? "cluster" : "cta")
          << ".global.mbarrier::complete_tx::bytes" << (isMulticast ? ".multicast::cluster" : "")
          << (policy ? ".L2::cache_hint" : "") << " [" << address << "], ";
    appendBox(e, block, op, coordinates);
    block << ", [" << barrier << "]";
    if (isMulticast)
      block << ", " << Twine((1 << queue.getCtas()) - 1);
    if (policy)
      block << ", " << policy;
    block << ";\n\t";
  });
  block.close();
  back.advance(enabled);
}

void emitOp(Emitter &e, hlgpu::StoreAsyncOp op) {
  ElectedBlock block(e, e.cta->leads());
  forEachBox(e, op, hlgpu::allocOf(op.getBuffer()), nullptr,
             [&](Value address, const Values &coordinates) {
               block << "@elected cp" << (op.getAdds() ? ".reduce" : "") << ".async.bulk.tensor."
                     << Twine(coordinates.size()) << "d.global.shared::cta"
                     << (op.getAdds() ? ".add" : "") << ".bulk_group ";
               appendBox(e, block, op, coordinates);
               block << ", [" << address << "];\n\t";
             });
  block << "@elected cp.async.bulk.commit_group;\n\t";
  block.close();
}

// A warp elects the same lane every time, so this is the thread that has the groups.
void emitOp(Emitter &e, hlgpu::DrainOp op) {
  ElectedBlock block(e, e.cta->leads());
  block << "@elected cp.async.bulk.wait_group" << (op.getOrdered() ? "" : ".read") << " 0;\n\t";
  block.close();
}

} // namespace tilec::nvvm
