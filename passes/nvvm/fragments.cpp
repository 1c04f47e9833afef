#include "passes/nvvm/fragments.h"

#include "passes/nvvm/cta.h"

namespace tilec::nvvm {

SmallVector<uint32_t> Matrix::numbers() const {
  SmallVector<uint32_t> numbers;
  for (uint32_t reg = 0; reg < layout.registerCount(); ++reg)
    if (layout.position(reg) % (rows * columns) == 0)
      numbers.push_back(layout.position(reg) / (rows * columns));
  return numbers;
}

SmallVector<std::pair<uint32_t, uint32_t>> Matrix::fragments(uint32_t height,
                                                             uint32_t width) const {
  SmallVector<std::pair<uint32_t, uint32_t>> firsts;
  for (uint32_t reg = 0; reg < layout.registerCount(); ++reg) {
    uint32_t row = layout.position(reg) / columns, column = layout.position(reg) % columns;
    if (row < rows && row % height == 0 && column % width == 0)
      firsts.emplace_back(row, column);
  }
  return firsts;
}

SmallVector<Value *> Matrix::cells(uint32_t row, uint32_t column, uint32_t width) {
  SmallVector<Value *> cells;
  for (uint32_t i = 0; i < width / 2; ++i)
    cells.push_back(&at(row + i / 2 % 2 * 8, column + i / 4 * 8 + i % 2));
  return cells;
}

Values Matrix::leftWords(Emitter &e, uint32_t row, uint32_t k) {
  uint32_t perWord = 4 / hl::elementBytes(registers.front().getType());
  Values elements;
  for (uint32_t first : {k, k + 4 * perWord})
    for (uint32_t down : {row, row + 8})
      for (uint32_t i = 0; i < perWord; ++i)
        elements.push_back(at(down, first + i));
  return e.pack(elements);
}

// The low word of a descriptor has the address and the distance between columns of atoms, which
// only an operand that is not K-major crosses within a step. The high word has the distance between
// groups of 8 rows.
SharedMatrix::SharedMatrix(Emitter &e, const hlgpu::MmaOperand &operand, size_t part,
                           ArrayRef<uint32_t> warpSteps, uint32_t version)
    : atoms(hlgpu::allocOf(operand.parts[part]).getAtoms()), isKMajor(operand.isKMajor()) {
  Value slot = e.cta->slotAddress(hlgpu::allocOf(operand.parts[part]), e.scalar(operand.slot));
  Value address = LLVM::PtrToIntOp::create(e.b, e.b.getI32Type(), slot);
  // In a cluster, the high bits of an address hold the CTA's rank.
  if (e.cta->launch.getCluster() > 1)
    address = e.fold<arith::AndIOp>(address, e.i32((1 << 18) - 1));
  uint32_t betweenAtoms = isKMajor ? 1 : atoms.rows * atoms.swizzleWidth / 16;
  Value ofWarp = e.cta->warpTerm(
      llvm::map_to_vector(warpSteps, [&](uint32_t step) { return offsetOf(step, 0); }));
  start = e.fold<arith::AddIOp>(e.fold<arith::ShRUIOp>(address, e.i32(4)),
                                e.fold<arith::AddIOp>(ofWarp, e.i32(betweenAtoms << 16)));
  uint32_t swizzleCode = 1 + std::countr_zero(128 / atoms.swizzleWidth);
  highWord = 8 * atoms.swizzleWidth / 16 | version << 14 | swizzleCode << 30;
}

uint32_t SharedMatrix::offsetOf(uint32_t index, uint32_t k) const {
  return (isKMajor ? atoms.offsetOf(index, k) : atoms.offsetOf(k, index)) / 16;
}

void SharedMatrix::describe(Instruction &block, StringRef name, uint32_t index, uint32_t k) const {
  block << "add.u32 low, " << start << ", " << Twine(offsetOf(index, k)) << ";\n\tmov.b64 " << name
        << ", {low, 0x" << Twine::utohexstr(highWord) << "};\n\t";
}

} // namespace tilec::nvvm
