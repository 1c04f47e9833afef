// MMAs by mma.sync and by FMA.
#include "passes/nvvm/cta.h"
#include "passes/nvvm/fragments.h"

namespace tilec::nvvm {

static void emitFma(Emitter &e, hlgpu::MmaOp op) {
  Matrix acc(e, op.getAcc());
  for (auto [left, right] : llvm::zip(op.getLhs(), op.getRhs())) {
    Matrix lhs(e, left), rhs(e, right);
    for (uint32_t k = 0; k < op.getDepth(); ++k) {
      for (auto [reg, sum] : llvm::enumerate(acc.registers)) {
        uint32_t position = acc.layout.position(reg);
        lhs.number = rhs.number = position / (acc.rows * acc.columns);
        Value x = lhs.at(position / acc.columns, k), y = rhs.at(k, position);
        sum = sum.getType().isInteger() ? e.fold<arith::AddIOp>(e.fold<arith::MulIOp>(x, y), sum)
                                        : LLVM::FMAOp::create(e.b, x, y, sum);
      }
    }
  }
  e.define(op, acc.registers);
}

Values multiplySync(Emitter &e, std::array<NVVM::MMATypes, 2> types, int64_t depth,
                    const Values &left, const Values &right, const Values &acc) {
  Type sum = acc.front().getType();
  Type result = LLVM::LLVMStructType::getLiteral(e.b.getContext(), SmallVector<Type>(4, sum));
  auto overflow = sum.isInteger() ? std::optional(NVVM::MMAIntOverflow::wrapped) : std::nullopt;
  return e.members(NVVM::MmaOp::create(
      e.b, result, left, right, acc, ArrayRef<int64_t>{16, 8, depth}, std::nullopt, overflow, types,
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

/// The two words of a right operand for the step from `k`.
static Values rightWords(Emitter &e, Matrix &rhs, uint32_t k, uint32_t column) {
  uint32_t perWord = 4 / hl::elementBytes(rhs.registers.front().getType());
  Values elements;
  for (uint32_t first : {k, k + 4 * perWord})
    for (uint32_t i = 0; i < perWord; ++i)
      elements.push_back(rhs.at(first + i, column));
  return e.pack(elements);
}

/// One instruction: the 16 x 8 part of the product at (row, column), for one step from `k`.
static Values emitInstruction(Emitter &e, const MmaShape &shape, Matrix &lhs, Matrix &rhs,
                              uint32_t row, uint32_t column, uint32_t k, const Values &acc) {
  Type element = lhs.registers.front().getType();
  Values a = lhs.leftWords(e, row, k), b = rightWords(e, rhs, k, column);
  if (element.isF16())
    for (Value &word : llvm::concat<Value>(a, b))
      word = e.fold<LLVM::BitcastOp>(VectorType::get(2, element), word);
  auto typeOf = [](MmaFormat format) { return *NVVM::symbolizeMMATypes(StringRef(format.name)); };
  return multiplySync(e, {typeOf(shape.operands), typeOf(shape.rhsOperands)}, shape.step(), a, b,
                      acc);
}

/// An instruction takes 1, 2 or 4 scales along k. It picks them out of a word of four.
static void emitScaledSync(Emitter &e, hlgpu::MmaOp op) {
  MmaShape shape = op.getMmaShape();
  Matrix acc(e, op.getAcc()), lhs(e, op.getLhs().front()), rhs(e, op.getRhs().front());
  Matrix lhsScales(e, op.getScales().front()), rhsScales(e, op.getScales().back());
  uint32_t run = shape.k / lhsScales.columns, perStep = shape.step() / run;
  std::string form = "m16n8k64.row.col.kind::mxf4", types = "e2m1.e2m1";
  if (perStep == 1) {
    form = "m16n8k32.row.col.kind::mxf8f6f4";
    types = (shape.operands.name + Twine(".") + shape.rhsOperands.name).str();
  } else if (perStep == 4) {
    form += "nvf4";
  }
  for (uint32_t k = 0; k < op.getDepth(); k += shape.step()) {
    uint32_t byte = k / run % 4, first = k / run - byte;
    for (auto [row, column] : acc.fragments(16, 8)) {
      Values left, right;
      for (uint32_t scale = first; scale < first + 4; ++scale) {
        left.push_back(lhsScales.at(row, scale));
        right.push_back(rhsScales.at(scale, column));
      }
      SmallVector<Value *> cells = acc.cells(row, column, 8);
      Instruction mma(e, SmallVector<Type>(cells.size(), e.b.getF32Type()));
      mma << "mma.sync.aligned." << form << ".block_scale.scale_vec::" << Twine(perStep) << "X.f32."
          << types << ".f32." << (shape.scales == MmaFormat::ue8m0() ? "ue8m0 " : "ue4m3 ")
          << Instruction::list(mma.results) << ", " << lhs.leftWords(e, row, k) << ", "
          << rightWords(e, rhs, k, column) << ", " << Values(llvm::make_pointee_range(cells));
      for (const Values &scales : {left, right})
        mma << ", " << e.pack(scales) << ", {" << Twine(byte) << ", 0}";
      for (auto [cell, after] : llvm::zip(cells, mma.emit(/*ordered=*/false)))
        *cell = after;
    }
  }
  e.define(op, acc.registers);
}

static void emitSync(Emitter &e, hlgpu::MmaOp op) {
  MmaShape shape = op.getMmaShape();
  Matrix acc(e, op.getAcc());
  auto parts = acc.fragments(16, 8);
  SmallVector<uint32_t> numbers = acc.numbers();
  auto operands = [&](ValueRange tiles) {
    return llvm::map_to_vector<0>(tiles, [&](Value tile) { return Matrix(e, tile); });
  };
  SmallVector<Matrix, 0> lhs = operands(op.getLhs()), rhs = operands(op.getRhs());

  // An instruction takes about four issue slots to finish. With fewer parts than that, each
  // MMA gets an accumulator of its own, so that it need not wait for the one before it.
  SmallVector<Matrix, 0> sums(numbers.size() * parts.size() < 4 ? lhs.size() : 1, acc);
  for (Matrix &sum : llvm::drop_end(sums))
    llvm::fill(sum.registers, e.fold<arith::ConstantOp>(e.b.getF32FloatAttr(0)));

  for (uint32_t k = 0; k < op.getDepth(); k += shape.step()) {
    for (size_t product = 0; product < lhs.size(); ++product) {
      Matrix &sum = sums[product % sums.size()];
      for (uint32_t number : numbers) {
        sum.number = lhs[product].number = rhs[product].number = number;
        for (auto [row, column] : parts) {
          SmallVector<Value *> cells = sum.cells(row, column, 8);
          Values before(llvm::make_pointee_range(cells));
          for (auto [cell, after] :
               llvm::zip(cells, emitInstruction(e, shape, lhs[product], rhs[product], row, column,
                                                k, before)))
            *cell = after;
        }
      }
    }
  }
  Values total = sums.front().registers;
  for (Matrix &sum : llvm::drop_begin(sums))
    for (auto [value, term] : llvm::zip(total, sum.registers))
      value = e.fold<arith::AddFOp>(value, term);
  e.define(op, total);
}

void emitOp(Emitter &e, hlgpu::MmaOp op) {
  switch (op.getEngine()) {
  case hl::Engine::Fma:
    return emitFma(e, op);
  case hl::Engine::Sync:
    return op.getScales().empty() ? emitSync(e, op) : emitScaledSync(e, op);
  case hl::Engine::Wgmma:
    return emitWgmma(e, op);
  case hl::Engine::Tcgen05:
    llvm::reportFatalInternalError("hlgpu-place-accumulators must run first");
  }
}

} // namespace tilec::nvvm
