#include "dialects/hl/transposes.h"
#include "layout/shared.h"
#include "passes/nvvm/cta.h"

namespace tilec::nvvm {

using layout::SharedAccess;
using layout::SharedUse;

static layout::Swizzle swizzleOf(Value buffer) {
  ArrayRef<int32_t> columns = *buffer.getDefiningOp<hlgpu::AllocOp>().getSwizzle();
  return {columns.begin(), columns.end()};
}

SlotAddresses::SlotAddresses(Emitter &e, Value buffer, Value slot, ArrayRef<uint32_t> steps)
    : e(e), swizzle(swizzleOf(buffer)) {
  auto alloc = buffer.getDefiningOp<hlgpu::AllocOp>();
  elementBytes = hl::elementBytes(alloc.getType().getTile().getElementType());
  SmallVector<uint32_t> byteSteps;
  for (uint32_t step : steps)
    threadMask |= byteSteps.emplace_back(layout::multiply(swizzle, step) * elementBytes);
  threadBytes = e.threadTerm(byteSteps);
  start = e.advance(e.sharedBase(), e.i32(*alloc.getOffset()));
  if (slot)
    start = e.advance(start, e.fold<arith::MulIOp>(e.scalar(slot), e.i32(alloc.getSlotBytes())));
}

Value SlotAddresses::at(uint32_t position) {
  // Bits that the thread's part never sets can be added, which is free in an address.
  uint32_t bytes = layout::multiply(swizzle, position) * elementBytes;
  Value mixed = e.fold<arith::XOrIOp>(threadBytes, e.i32(bytes & threadMask));
  return e.advance(e.advance(start, mixed), e.i32(bytes & ~threadMask));
}

/// Calls `move` for each instruction, with its first position and the registers that it covers.
static void forEachInstruction(const Layout &layout, const SharedAccess &access,
                               function_ref<void(uint32_t, ArrayRef<uint32_t>)> move) {
  uint32_t rest = layout.registerMask() & ~layout::multiply(access.registerBits, ~0U);
  for (int instruction = 0; instruction < access.instructions; ++instruction) {
    uint32_t first = layout::deposit(instruction, rest);
    SmallVector<uint32_t> registers;
    for (uint32_t i = 0; i < 1U << access.registerBits.size(); ++i)
      registers.push_back(layout.registerAt(first | layout::multiply(access.registerBits, i)));
    move(first, registers);
  }
}

static Values loadWords(Emitter &e, SharedAccess::Kind kind, Value address, int64_t bytes) {
  Type word = e.b.getI32Type();
  int64_t count = bytes / 4;
  if (kind != SharedAccess::Kind::Vector) {
    Type type = count == 1 ? word
                           : LLVM::LLVMStructType::getLiteral(e.b.getContext(),
                                                              SmallVector<Type>(count, word));
    return e.members(NVVM::LdMatrixOp::create(
        e.b, type, address, count,
        kind == SharedAccess::Kind::Matrix ? NVVM::MMALayout::row : NVVM::MMALayout::col,
        NVVM::LdStMatrixShapeAttr::get(e.b.getContext(), 8, 8), NVVM::LdStMatrixEltType::B16));
  }
  if (count <= 1) {
    Value bits = LLVM::LoadOp::create(e.b, e.b.getIntegerType(8 * bytes), address, bytes);
    return {count ? bits : e.fold<arith::ExtUIOp>(word, bits)};
  }
  Value vector = LLVM::LoadOp::create(e.b, VectorType::get(count, word), address, bytes);
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t i) -> Value {
    return LLVM::ExtractElementOp::create(e.b, vector, e.i32(i));
  });
}

static Values loadRemoteWords(Emitter &e, int64_t rank, Value address, int64_t bytes) {
  Instruction load(e, SmallVector<Type>(llvm::divideCeil(bytes, 4), e.b.getI32Type()));
  load << "{\n\t.reg .b32 remote;\n\tmapa.shared::cluster.u32 remote, " << address << ", "
       << Twine(rank) << ";\n\tld.shared::cluster" << Instruction::type(bytes) << " "
       << Instruction::list(load.results) << ", [remote];\n\t}";
  return load.emit();
}

static bool isLeftOperand(Value tile) {
  return llvm::any_of(hl::usesThroughTransposes(tile), [](OpOperand *use) {
    auto mma = dyn_cast<hlgpu::MmaOp>(use->getOwner());
    return mma && llvm::is_contained(mma.getLhs(), use->get());
  });
}

void emitOp(Emitter &e, hlgpu::ReadOp op) {
  if (hlgpu::allocOf(op.getBuffer()).getTensorMemory())
    return readTensorMemory(e, op);
  Layout layout = hlgpu::layoutOf(op.getType());
  Type element = op.getType().getElementType();
  int bytes = hl::elementBytes(element);
  auto kind = op.getRank() ? SharedUse::Kind::RemoteRead : SharedUse::Kind::Read;
  SharedAccess access({layout, kind, isLeftOperand(op)}, swizzleOf(op.getBuffer()), bytes);
  SlotAddresses slot(e, op.getBuffer(), op.getSlot(), access.addressSteps);
  Values values(layout.registerCount());
  forEachInstruction(layout, access, [&](uint32_t first, ArrayRef<uint32_t> registers) {
    int64_t total = registers.size() * bytes;
    Values words = op.getRank() ? loadRemoteWords(e, *op.getRank(), slot.at(first), total)
                                : loadWords(e, access.kind, slot.at(first), total);
    for (auto [reg, value] : llvm::zip(registers, e.unpack(words, element, registers.size())))
      values[reg] = value;
  });
  e.define(op, values);
}

void emitOp(Emitter &e, hlgpu::WriteOp op) {
  if (hlgpu::allocOf(op.getBuffer()).getTensorMemory())
    return writeTensorMemory(e, op);
  Layout layout = hlgpu::layoutOf(op.getValue());
  int bytes = hl::elementBytes(op.getValue().getType().getElementType());
  Value owns = e.ownsElements(layout);
  SharedAccess access(
      {layout, op.getMatrix() ? SharedUse::Kind::MatrixWrite : SharedUse::Kind::Write},
      swizzleOf(op.getBuffer()), bytes);
  SlotAddresses slot(e, op.getBuffer(), op.getSlot(), access.addressSteps);
  forEachInstruction(layout, access, [&](uint32_t first, ArrayRef<uint32_t> registers) {
    auto values = llvm::map_to_vector(
        registers, [&](uint32_t reg) { return e.registers(op.getValue())[reg]; });
    Instruction store(e);
    Values words = e.pack(values);
    if (access.kind == SharedAccess::Kind::Vector) {
      store.guard(owns) << "st.shared" << Instruction::type(registers.size() * bytes) << " ["
                        << slot.at(first) << "], " << words;
    } else {
      // Unlike st, it needs braces even around one word.
      store << "stmatrix.sync.aligned.m8n8.x" << Twine(words.size())
            << (access.kind == SharedAccess::Kind::Matrix ? "" : ".trans") << ".shared.b16 ["
            << slot.at(first) << "], {";
      llvm::interleave(words, [&](Value word) { store << word; }, [&] { store << ", "; });
      store << "}";
    }
    store.emit();
  });
}

} // namespace tilec::nvvm
