// The operands of matrix instructions, in registers and in shared memory.
#pragma once

#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

/// A thread's registers of a matrix, by row and column relative to its first. Where the matrix is
/// smaller than an instruction, the coordinates wrap around. Of a batch, it is the matrix `number`.
struct Matrix {
  Matrix(Emitter &e, Value tile) : Matrix(hl::tileTypeOf(tile), e.registers(tile)) {}
  Matrix(RankedTensorType type, Values registers)
      : registers(std::move(registers)), layout(hlgpu::layoutOf(type)), rows(hl::rowsOf(type)),
        columns(hl::columnsOf(type)) {}

  Value &at(uint32_t row, uint32_t column) {
    return registers[layout.registerAt((number * rows + row % rows) * columns + column % columns)];
  }
  /// The matrices of the batch of which the thread has a share, relative to its first.
  SmallVector<uint32_t> numbers() const;
  /// The first row and column of each part of that size of which the thread has a share.
  SmallVector<std::pair<uint32_t, uint32_t>> fragments(uint32_t height, uint32_t width) const;
  /// The registers of `width` columns of an accumulator, in the order that instructions take them.
  SmallVector<Value *> cells(uint32_t row, uint32_t column, uint32_t width);
  /// The four words of a left operand for the step from `k`.
  Values leftWords(Emitter &e, uint32_t row, uint32_t k);

  Values registers;
  Layout layout;
  uint32_t rows, columns, number = 0;
};

/// An operand of `wgmma` or `tcgen05.mma` in shared memory. An "index" is a row of the left operand
/// or a column of the right one.
class SharedMatrix {
public:
  /// `warpSteps` are those of the index at which each warp's instructions start. `version` is that
  /// of the descriptor's format.
  SharedMatrix(Emitter &e, const hlgpu::MmaOperand &operand, size_t part,
               ArrayRef<uint32_t> warpSteps, uint32_t version);
  /// Appends what sets the 64-bit register `name` to the descriptor of the step from (index, k).
  void describe(Instruction &block, StringRef name, uint32_t index, uint32_t k) const;

private:
  /// In the units of 16 bytes that descriptors count in.
  uint32_t offsetOf(uint32_t index, uint32_t k) const;

  layout::SwizzleAtoms atoms;
  bool isKMajor;
  Value start;
  uint32_t highWord;
};

} // namespace tilec::nvvm
