#include "passes/gpu/ahead.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/IRMapping.h>

namespace tilec {

std::optional<SmallVector<Operation *>> scalarSlice(ArrayRef<Operation *> accesses,
                                                    function_ref<bool(Value)> isInside) {
  llvm::SetVector<Operation *> slice(accesses.begin(), accesses.end());
  for (size_t next = 0; next < slice.size(); ++next) {
    for (Value operand : slice[next]->getOperands()) {
      if (!isInside(operand))
        continue;
      Operation *source = operand.getDefiningOp();
      if (!source || !(isMemoryEffectFree(source) || isa<hlgpu::AllocOp>(source)) ||
          source->getNumRegions() || hl::isTile(operand))
        return std::nullopt;
      slice.insert(source);
    }
  }
  SmallVector<Operation *> ops(slice.getArrayRef().drop_front(accesses.size()));
  llvm::sort(ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ops;
}

std::optional<SmallVector<Operation *>> addressSlice(scf::ForOp loop,
                                                     ArrayRef<Operation *> accesses) {
  return scalarSlice(accesses, [&](Value value) {
    return value != loop.getInductionVar() && !loop.isDefinedOutsideOfLoop(value);
  });
}

SmallVector<Operation *> cloneAhead(ImplicitLocOpBuilder &b, scf::ForOp loop,
                                    ArrayRef<Operation *> copies, Value from, Value iterations) {
  auto i64 = [&](int64_t value) { return hl::constantI64(b, b.getLoc(), value); };
  Value iteration = b.createOrFold<arith::AddIOp>(
      from, b.createOrFold<arith::MulIOp>(loop.getStep(), iterations));
  Value exists =
      b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, iteration, loop.getUpperBound());
  // Keeping the number within the loop's own keeps its bounds checks provably idle.
  Value last = b.createOrFold<arith::SubIOp>(loop.getUpperBound(), i64(1));
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), b.createOrFold<arith::MinSIOp>(
                                          iteration, b.createOrFold<arith::MaxSIOp>(last, i64(0))));
  SmallVector<Operation *> slice = *addressSlice(loop, copies);
  for (Operation *op : slice)
    b.clone(*op, mapping);
  return llvm::map_to_vector(copies, [&](Operation *op) {
    Operation *copy = b.clone(*op, mapping);
    llvm::TypeSwitch<Operation *>(copy).Case<hlgpu::CopyAsyncOp, hlgpu::PushOp>(
        [&](auto typed) { typed.getEnabledMutable().assign(exists); });
    return copy;
  });
}

Value openPrologue(ImplicitLocOpBuilder &b, int64_t iterations, function_ref<void(Value)> copy) {
  auto i64 = [&](int64_t value) { return hl::constantI64(b, b.getLoc(), value); };
  Value zero = i64(0), count = i64(iterations), one = i64(1);
  auto prologue = scf::ForOp::create(b, zero, count, one);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(prologue.getBody());
  copy(prologue.getInductionVar());
  return count;
}

} // namespace tilec
