// The steps of sorting networks.
#include "dialects/hl/config.h"
#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// Whether the key with the words `a` is less than that with the words `b`.
static Value isLess(Emitter &e, const Values &a, const Values &b, const Target &target) {
  // Selections keep the integer units busy. This is one instruction, not two, and on another unit.
  if (a.size() == 1 && a[0].getType().isInteger(64) && target.hasFastF64) {
    auto real = [&](Value key) { return e.fold<LLVM::BitcastOp>(e.b.getF64Type(), key); };
    return e.fold<arith::CmpFOp>(arith::CmpFPredicate::OLT, real(a[0]), real(b[0]));
  }
  Value less;
  for (auto [x, y] : llvm::reverse(llvm::zip(a, b))) {
    Value own = e.fold<arith::CmpIOp>(CmpIPredicate::ult, x, y);
    less = less ? e.fold<arith::SelectOp>(e.fold<arith::CmpIOp>(CmpIPredicate::eq, x, y), less, own)
                : own;
  }
  return less;
}

void emitOp(Emitter &e, hlgpu::ExchangeOp op) {
  Layout layout = hlgpu::layoutOf(op.getKeys()[0]), result = hlgpu::layoutOf(op.getResult(0));
  uint32_t distance = op.getDistance(), direction = op.getDirection();
  auto keyIn = [&](uint32_t reg) {
    return llvm::map_to_vector(op.getKeys(), [&](Value word) { return e.registers(word)[reg]; });
  };
  SmallVector<Values> results(op.getNumResults(), Values(result.registerCount()));
  auto choose = [&](uint32_t position, Value condition, const Values &ifTrue,
                    const Values &ifFalse) {
    uint32_t reg =
        result.registerAt(op.getHalves() ? layout::extract(position, ~distance) : position);
    for (auto [registers, a, b] : llvm::zip(results, ifTrue, ifFalse))
      registers[reg] = e.fold<arith::SelectOp>(condition, a, b);
  };

  // A position gets the greater key if it has just one of these bits. Some are the thread's, and
  // some the register's.
  uint32_t flips = op.getHalves() ? 0 : distance | direction;
  auto flipsOf = [&](uint32_t step) -> uint32_t { return (step & flips) != 0; };
  Value isThreadFlipped = e.fold<arith::CmpIOp>(
      CmpIPredicate::ne, e.threadTerm(llvm::map_to_vector(layout.threads, flipsOf)), e.i32(0));
  uint32_t lane = 1U << (llvm::find(layout.threads, distance) - layout.threads.begin());
  bool isInRegisters = layout.registerMask() & distance;

  for (uint32_t reg = 0; reg < layout.registerCount(); ++reg) {
    uint32_t position = layout.position(reg);
    if (position & distance)
      continue;
    Values own = keyIn(reg), other = keyIn(layout.registerAt(position | distance));
    if (!isInRegisters)
      for (Value &word : other)
        word = shuffle(e, NVVM::ShflKind::bfly, word, e.i32(lane));
    Value stays = position & flips ? isLess(e, other, own, hl::targetOf(op))
                                   : isLess(e, own, other, hl::targetOf(op));
    stays = e.fold<arith::XOrIOp>(stays, isThreadFlipped);
    choose(position, stays, own, other);
    if (isInRegisters && !op.getHalves())
      choose(position | distance, stays, other, own);
  }
  for (auto [value, registers] : llvm::zip(op.getResults(), results))
    e.define(value, registers);
}

} // namespace tilec::nvvm
