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

/// One instruction: the 16 x 8 part of the product at (row, column), for one step from `k`.
static Values emitInstruction(Emitter &e, const MmaShape &shape, Matrix &lhs, Matrix &rhs,
                              uint32_t row, uint32_t column, uint32_t k, const Values &acc) {
  Type element = lhs.registers.front().getType();
  uint32_t perWord = 4 / hl::elementBytes(element), half = 4 * perWord;
  Values right;
  for (uint32_t first : {k, k + half})
    for (uint32_t i = 0; i < perWord; ++i)
      right.push_back(rhs.at(first + i, column));
  Values a = lhs.leftWords(e, row, k), b = e.pack(right);
  if (element.isF16())
    for (Value &word : llvm::concat<Value>(a, b))
      word = e.fold<LLVM::BitcastOp>(VectorType::get(2, element), word);
  auto typeOf = [](MmaFormat format) { return *NVVM::symbolizeMMATypes(StringRef(format.name)); };
  return multiplySync(e, {typeOf(shape.operands), typeOf(shape.rhsOperands)}, 2 * half, a, b, acc);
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
    return emitSync(e, op);
  case hl::Engine::Wgmma:
    return emitWgmma(e, op);
  case hl::Engine::Tcgen05:
    llvm::reportFatalInternalError("hlgpu-place-accumulators must run first");
  }
}

} // namespace tilec::nvvm
