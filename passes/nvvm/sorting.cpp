// The steps of sorting networks.
#include "dialects/hl/config.h"
#include "passes/nvvm/instruction.h"

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// Selections keep the integer units busy, so the f64 units take as much as they can. A key of one
/// i64 is a finite f64 that is not negative, and has the same order as that.
static bool isTreatedAsF64(const Values &key, const Target &target) {
  return key.size() == 1 && key[0].getType().isInteger(64) && target.hasFastF64;
}

/// A selection of an f64 is two instructions. Adding zero under a predicate is one, and is exact.
/// ptxas would turn a predicate in PTX back into selections, but turns a branch into a predicate.
static Value selectByAdding(Emitter &e, Value condition, Value ifTrue, Value ifFalse) {
  Instruction add(e, ifTrue.getType());
  add.tie({ifTrue}) << "{\n\t@" << condition << " bra kept;\n\tadd.rn.f64 $0, " << ifFalse
                    << ", 0d0000000000000000;\nkept:\n\t}";
  return add.emit(/*ordered=*/false).front();
}

/// Whether the key with the words `a` is less than that with the words `b`.
static Value isLess(Emitter &e, const Values &a, const Values &b, const Target &target) {
  if (isTreatedAsF64(a, target)) {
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
  auto choose = [&](uint32_t position, Value condition, const Values &ifTrue, const Values &ifFalse,
                    bool overwrites) {
    uint32_t reg =
        result.registerAt(op.getHalves() ? layout::extract(position, ~distance) : position);
    for (auto [registers, a, b] : llvm::zip(results, ifTrue, ifFalse))
      registers[reg] = overwrites && isTreatedAsF64(ifTrue, hl::targetOf(op))
                           ? selectByAdding(e, condition, a, b)
                           : e.fold<arith::SelectOp>(condition, a, b);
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
    // Only the last choice between two keys can overwrite one of them.
    bool keepsBoth = isInRegisters && !op.getHalves();
    choose(position, stays, own, other, /*overwrites=*/!keepsBoth);
    if (keepsBoth)
      choose(position | distance, stays, other, own, /*overwrites=*/true);
  }
  for (auto [value, registers] : llvm::zip(op.getResults(), results))
    e.define(value, registers);
}

} // namespace tilec::nvvm
