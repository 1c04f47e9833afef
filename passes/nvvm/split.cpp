// The rounding and splitting of the f32 operands of MMAs.
#include "dialects/hl/transposes.h"
#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

static Value roundToTf32(Emitter &e, Value value, bool saturate) {
  Value bits = e.call(saturate ? "llvm.nvvm.f2tf32.rna.satfinite" : "llvm.nvvm.f2tf32.rna",
                      e.b.getI32Type(), value);
  return e.fold<LLVM::BitcastOp>(e.b.getF32Type(), bits);
}

void emitOp(Emitter &e, hlgpu::RoundOp op) {
  e.define(op, llvm::map_to_vector(e.registers(op.getSource()),
                                   [&](Value value) { return roundToTf32(e, value, false); }));
}

/// Rounds two values into each word.
static Values roundToBf16(Emitter &e, ArrayRef<Value> values, bool saturate) {
  Values words;
  for (size_t i = 0; i < values.size(); i += 2) {
    Value pair = e.call(saturate ? "llvm.nvvm.ff2bf16x2.rn.satfinite" : "llvm.nvvm.ff2bf16x2.rn",
                        VectorType::get(2, e.b.getBF16Type()), {values[i + 1], values[i]});
    words.push_back(e.fold<LLVM::BitcastOp>(e.b.getI32Type(), pair));
  }
  return words;
}

/// Two values less the halves of a word, in four instructions.
static Values subtractWord(Emitter &e, const Values &values, Value word) {
  auto less = [&](Value value, Value bits) {
    return e.fold<arith::SubFOp>(value, e.fold<LLVM::BitcastOp>(e.b.getF32Type(), bits));
  };
  return {less(values[0], e.fold<arith::ShLIOp>(word, e.i32(16))),
          less(values[1], e.fold<arith::AndIOp>(word, e.i32(0xffff0000)))};
}

/// Four values less the halves of two words, in one instruction: `values + words * -identity`,
/// which is exact. A NaN spreads to the same word of the other three lanes in its quad.
static Values subtractOnTensorCores(Emitter &e, const Values &values, const Values &words) {
  // A lane holds rows 2 * (lane % 4) and the next of column lane / 4.
  Value isOnDiagonal = e.fold<arith::CmpIOp>(arith::CmpIPredicate::eq, e.threadTerm({1, 2}),
                                             e.threadTerm({0, 0, 0, 1, 2}));
  Value minusOne = e.fold<arith::ShLIOp>(e.i32(0xbf80), e.threadTerm({0, 0, 16}));
  Value minusIdentity = e.fold<arith::SelectOp>(isOnDiagonal, minusOne, e.i32(0));
  return multiplySync(e, {NVVM::MMATypes::bf16, NVVM::MMATypes::bf16}, /*depth=*/8, words,
                      {minusIdentity}, values);
}

/// The register bit between the two words to subtract at once on the tensor cores, or 0 not to.
///
/// In a fragment a quad runs along the contracted axis, so a NaN spreads only to terms of sums that
/// it spoils anyway. A `wgmma` that is running would hold the instruction up.
static uint32_t secondWordOf(hlgpu::SplitOp op, uint32_t partner) {
  SmallVector<OpOperand *> uses = hl::usesThroughTransposes(op.getHigh());
  uses.append(hl::usesThroughTransposes(op.getLow()));
  auto isFragment = [](OpOperand *use) {
    auto mma = dyn_cast<hlgpu::MmaOp>(use->getOwner());
    return mma && mma.getEngine() == hl::Engine::Sync;
  };
  Layout layout = hlgpu::layoutOf(op.getSource());
  // A few values are done sooner without the tensor cores' latency.
  if (layout.registerCount() < 16 || uses.empty() || !llvm::all_of(uses, isFragment))
    return 0;
  // If the words are the product's first two, eight rows or eight terms apart, neither is moved.
  bool isLeft =
      uses[0]->getOperandNumber() < cast<hlgpu::MmaOp>(uses[0]->getOwner()).getLhs().size();
  uint32_t rows = isLeft ? layout.registerAt(layout.threads[4] << 1) & ~partner : 0;
  return rows ? rows : layout.registerAt(layout.threads[1] << 1);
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
    uint32_t second = secondWordOf(op, partner);
    for (uint32_t first = 0; first < source.size(); ++first) {
      if (first & (partner | second))
        continue;
      SmallVector<uint32_t> group{first, first | partner};
      if (second)
        group.append({first | second, first | second | partner});
      Values values = llvm::map_to_vector(group, [&](uint32_t reg) { return source[reg]; });
      auto put = [&](const Values &words, Values &tile) {
        for (auto [reg, half] : llvm::zip(group, e.unpack(words, e.b.getBF16Type(), group.size())))
          tile[reg] = half;
      };
      Values words = roundToBf16(e, values, /*saturate=*/true);
      put(words, high);
      values = second ? subtractOnTensorCores(e, values, words) : subtractWord(e, values, words[0]);
      put(roundToBf16(e, values, /*saturate=*/false), low);
    }
  }
  e.define(op.getHigh(), high);
  e.define(op.getLow(), low);
}

} // namespace tilec::nvvm
