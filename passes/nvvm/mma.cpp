// Matrix products by mma.sync and by FMA, and the rounding of their operands.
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
        sum = LLVM::FMAOp::create(e.b, lhs.at(position / acc.columns, k), rhs.at(k, position), sum);
      }
    }
  }
  e.define(op, acc.registers);
}

/// One instruction: the 16 x 8 part of the product at (row, column), for one step from `k`.
static Values emitInstruction(Emitter &e, Matrix &lhs, Matrix &rhs, uint32_t row, uint32_t column,
                              uint32_t k, const Values &acc) {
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
  NVVM::MMATypes type = *NVVM::symbolizeMMATypes(operandType(element));
  Type result =
      LLVM::LLVMStructType::getLiteral(e.b.getContext(), SmallVector<Type>(4, e.b.getF32Type()));
  return e.members(NVVM::MmaOp::create(e.b, result, a, b, acc, ArrayRef<int64_t>{16, 8, 2 * half},
                                       std::nullopt, std::nullopt, std::array{type, type},
                                       std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
}

static void emitSync(Emitter &e, hlgpu::MmaOp op) {
  layout::MmaShape shape = op.getMmaShape();
  Matrix acc(e, op.getAcc());
  auto parts = acc.parts(16, 8);
  auto operands = [&](ValueRange tiles) {
    return llvm::map_to_vector<0>(tiles, [&](Value tile) { return Matrix(e, tile); });
  };
  SmallVector<Matrix, 0> lhs = operands(op.getLhs()), rhs = operands(op.getRhs());

  // An instruction takes about four issue slots to finish. With fewer parts than that, each
  // product gets sums of its own, so that it need not wait for the one before it.
  SmallVector<Matrix, 0> sums(parts.size() < 4 ? lhs.size() : 1, acc);
  for (Matrix &sum : llvm::drop_end(sums))
    llvm::fill(sum.registers, e.fold<arith::ConstantOp>(e.b.getF32FloatAttr(0)));

  for (uint32_t k = 0; k < op.getDepth(); k += shape.step()) {
    for (size_t product = 0; product < lhs.size(); ++product) {
      Matrix &sum = sums[product % sums.size()];
      for (auto [row, column] : parts) {
        SmallVector<Value *> cells = sum.sums(row, column, 8);
        Values before(llvm::make_pointee_range(cells));
        for (auto [cell, after] : llvm::zip(
                 cells, emitInstruction(e, lhs[product], rhs[product], row, column, k, before)))
          *cell = after;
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

static Value roundToTf32(Emitter &e, Value value, bool saturate) {
  Value bits = e.call(saturate ? "llvm.nvvm.f2tf32.rna.satfinite" : "llvm.nvvm.f2tf32.rna",
                      e.b.getI32Type(), value);
  return e.fold<LLVM::BitcastOp>(e.b.getF32Type(), bits);
}

void emitOp(Emitter &e, hlgpu::RoundOp op) {
  e.define(op, llvm::map_to_vector(e.registers(op.getSource()),
                                   [&](Value value) { return roundToTf32(e, value, false); }));
}

void emitOp(Emitter &e, hlgpu::SplitOp op) {
  Values source = e.registers(op.getSource()), high = source, low = source;
  if (op.getHigh().getType().getElementType().isF32()) {
    for (size_t reg = 0; reg < source.size(); ++reg) {
      high[reg] = roundToTf32(e, source[reg], true);
      low[reg] = roundToTf32(e, e.fold<arith::SubFOp>(source[reg], high[reg]), false);
    }
  } else {
    // One instruction rounds two values into a word, so pair them as a fragment does.
    Layout layout = hlgpu::layoutOf(op.getSource());
    uint32_t partner = layout.registerAt(layout.threads.front() >> 1);
    if (!partner || layout.runLength() > 1)
      partner = source.size() > 1;
    Type pair = VectorType::get(2, e.b.getBF16Type());
    for (size_t first = 0; first < source.size(); ++first) {
      if (first & partner)
        continue;
      size_t second = first | partner;
      auto round = [&](StringRef intrinsic, Value a, Value b, Values &to) {
        Value word = e.fold<LLVM::BitcastOp>(e.b.getI32Type(), e.call(intrinsic, pair, {b, a}));
        Values halves = e.unpack(word, e.b.getBF16Type(), 2);
        std::tie(to[first], to[second]) = std::tie(halves[0], halves[1]);
        return word;
      };
      Value word = round("llvm.nvvm.ff2bf16x2.rn.satfinite", source[first], source[second], high);
      auto asFloat = [&](Value bits) { return e.fold<LLVM::BitcastOp>(e.b.getF32Type(), bits); };
      Value a =
          e.fold<arith::SubFOp>(source[first], asFloat(e.fold<arith::ShLIOp>(word, e.i32(16))));
      Value b = e.fold<arith::SubFOp>(source[second],
                                      asFloat(e.fold<arith::AndIOp>(word, e.i32(0xffff0000))));
      round("llvm.nvvm.ff2bf16x2.rn", a, b, low);
    }
  }
  e.define(op.getHigh(), high);
  e.define(op.getLow(), low);
}

} // namespace tilec::nvvm
