// Loads, stores, gathers, scatters and asynchronous copies.
#include "dialects/hl/access.h"
#include "passes/analysis/misalignment.h"
#include "passes/nvvm/box.h"
#include "passes/nvvm/misaligned_vectors.h"

namespace tilec::nvvm {

Value cachePolicy(Emitter &e, std::optional<hl::Eviction> eviction) {
  if (!eviction)
    return nullptr;
  Instruction create(e, e.b.getI64Type());
  create << "createpolicy.fractional.L2::evict_" << hl::stringifyEviction(*eviction)
         << ".b64 $0, 1.0";
  return create.emit(/*ordered=*/false).front();
}

static Values loadVector(Emitter &e, hl::Access op, Box &box, uint32_t position, int64_t width) {
  Type element = op.getTileType().getElementType();
  int64_t bytes = width * hl::elementBytes(element);
  // The launch has checked that nothing written overlaps an input. Even so it is not loaded with
  // ld.global.nc, which ptxas would move past barriers, down to the value's first use.
  bool isConstant = hl::argumentOf(op.getTensor()).getRole() == hl::Role::Input;
  auto plain = dyn_cast<hl::LoadOp>(*op);
  Value exists = box.exists(position),
        policy = plain ? cachePolicy(e, plain.getEviction()) : nullptr;

  Instruction load(e, SmallVector<Type>(llvm::divideCeil(bytes, 4), e.b.getI32Type()));
  if (exists)
    for (const std::string &word : load.results)
      load << "mov.b32 " << word << ", 0;\n\t";
  load.guard(exists) << "ld.global" << (policy ? ".L2::cache_hint" : "") << Instruction::type(bytes)
                     << " " << Instruction::list(load.results) << ", ";
  box.address(load, position);
  if (policy)
    load << ", " << policy;
  return e.unpack(load.emit(/*ordered=*/!isConstant), element, width);
}

static void loadAligned(Emitter &e, hl::Access op) {
  Layout layout = hlgpu::layoutOf(op.getTileType());
  int64_t width = std::min<int64_t>(e.facts.alignedWidth(op), layout.runLength());
  Box box(e, op, layout);
  Values registers;
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width)
    llvm::append_range(registers, loadVector(e, op, box, layout.position(reg), width));
  e.define(op->getResult(0), registers);
}

void emitOp(Emitter &e, hl::GatherOp op) { loadAligned(e, op); }

void emitOp(Emitter &e, hl::LoadOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  if (movesMisalignedVectors(op, layout, e.facts))
    return loadMisalignedVectors(e, op);
  int64_t width = std::min<int64_t>(e.facts.shiftedWidth(op), layout.runLength());
  if (width <= e.facts.alignedWidth(op) || width <= 2)
    return loadAligned(e, op);

  Values registers;
  int64_t shift = *e.facts.residue(op.getOffsets().back(), width);
  Box lower(e, op, layout, -shift), upper(e, op, layout, width - shift);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Values straddled = loadVector(e, op, lower, layout.position(reg), width);
    llvm::append_range(straddled, loadVector(e, op, upper, layout.position(reg), width));
    llvm::append_range(registers, ArrayRef(straddled).slice(shift, width));
  }
  Value zero = arith::ConstantOp::create(e.b, e.b.getZeroAttr(registers.front().getType()));
  for (auto [value, within] : llvm::zip(registers, withinExtents(e, op.getType(), op.getExtents())))
    if (within)
      value = e.fold<arith::SelectOp>(within, value, zero);
  e.define(op, registers);
}

// Loads cannot move down past the warp barrier, and what waits for them is not moved up past a
// loop. This one never repeats, since gridDim.z is at most 65,535, but ptxas does not use that.
// Each loop compares with its own constant, or leaving one would prove the next one's branch dead.
void emitOp(Emitter &e, hlgpu::IssueLoadsOp op) {
  Value depth = NVVM::GridDimZOp::create(e.b, e.b.getI32Type());
  constexpr int tooDeep = 1 << 16;
  Instruction loop(e);
  loop << "{\n\t.reg .pred never;\n\tsetp.eq.u32 never, " << depth << ", "
       << Twine(tooDeep + e.batches++) << ";\n"
       << "issued:\n\tbar.warp.sync 0xffffffff;\n\t@never bra.uni issued;\n\t}";
  loop.emit();
  realignLoads(e, op);
}

static void store(Emitter &e, hl::Access op) {
  Layout layout = hlgpu::layoutOf(op.getTileType());
  if (movesMisalignedVectors(op, layout, e.facts))
    return storeMisalignedVectors(e, op);
  int64_t width = std::min<int64_t>(e.facts.alignedWidth(op), layout.runLength());
  int64_t bytes = width * hl::elementBytes(op.getTileType().getElementType());
  Box box(e, op, layout);
  Value owns = e.ownsElements(layout);
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += width) {
    Instruction store(e);
    store.guard(e.both(owns, box.exists(layout.position(reg))))
        << "st.global" << Instruction::type(bytes) << " ";
    box.address(store, layout.position(reg));
    (store << ", " << e.pack(ArrayRef(e.registers(hl::tileOf(op))).slice(reg, width))).emit();
  }
}

void emitOp(Emitter &e, hl::StoreOp op) { store(e, op); }
void emitOp(Emitter &e, hl::ScatterOp op) { store(e, op); }

void emitOp(Emitter &e, hlgpu::CopyAsyncOp op) {
  Layout layout = hlgpu::layoutOf(op);
  int64_t bytes = op.getWidth() * hl::elementBytes(op.getTileType().getElementType());
  Box box(e, op, layout);
  SlotAddresses slot(e, op.getBuffer(), op.getSlot(), layout.threads);
  Value runs = e.both(e.ownsElements(layout), e.scalar(op.getEnabled()));
  for (uint32_t reg = 0; reg < layout.registerCount(); reg += op.getWidth()) {
    uint32_t position = layout.position(reg);
    Instruction copy(e);
    // Only whole 16 bytes can bypass L1.
    copy.guard(runs) << "cp.async." << (bytes == 16 ? "cg" : "ca") << ".shared.global ["
                     << slot.at(position) << "], ";
    box.address(copy, position);
    copy << ", " << Twine(bytes);
    // Reading none of the bytes fills them with zeros.
    if (Value exists = box.exists(position))
      copy << ", " << e.fold<arith::SelectOp>(exists, e.i32(bytes), e.i32(0));
    copy.emit();
  }
}

} // namespace tilec::nvvm
