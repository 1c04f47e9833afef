// Hopper's matrix products.
#include "passes/gpu/engines.h"
#include "passes/nvvm/cta.h"
#include "passes/nvvm/fragments.h"

namespace tilec::nvvm {

// All of a product is one block of PTX. Were anything that defines an operand to come between its
// instructions, ptxas would wait for each before it starts the next.
void emitWgmma(Emitter &e, hlgpu::MmaOp op) {
  MmaShape shape = op.getMmaShape();
  Matrix acc(e, op.getAcc());
  hlgpu::MmaOperand left = op.getLeft(), right = op.getRight();
  // The instruction itself tells a group's four warps apart.
  SmallVector<uint32_t> groupRows(2), groupColumns(2);
  for (uint32_t step : acc.layout.warps().subspan(2)) {
    groupRows.push_back(step / shape.n);
    groupColumns.push_back(step % shape.n);
  }
  SmallVector<SharedMatrix> sharedLhs, rhs;
  SmallVector<Matrix, 0> lhs;
  for (size_t term = 0; term < left.terms.size(); ++term) {
    if (left.isBuffer())
      sharedLhs.emplace_back(e, left, term, groupRows, /*version=*/0);
    else
      lhs.emplace_back(e, left.terms[term]);
    rhs.emplace_back(e, right, term, groupColumns, /*version=*/0);
  }

  bool fromZero = hlgpu::isZeroTile(op.getAcc());
  Instruction block(e, ValueRange(acc.registers).getTypes());
  if (!fromZero)
    block.tie(acc.registers);
  block << "{\n\t.reg .b32 low;\n\t.reg .b64 left, right;\n\twgmma.fence.sync.aligned;\n\t";
  uint32_t width = columnsAtOnce(op);
  StringRef type = operandType(left.type().getElementType());
  for (uint32_t k = op.getStart(); k < op.getDepth(); k += shape.step()) {
    for (size_t term = 0; term < rhs.size(); ++term) {
      for (auto [row, column] : acc.parts(64, width)) {
        if (left.isBuffer())
          sharedLhs[term].describe(block, "left", row, k);
        rhs[term].describe(block, "right", column, k);
        auto names = llvm::map_to_vector(acc.sums(row, column, width), [&](Value *sum) {
          return block.results[sum - acc.registers.data()];
        });
        block << "wgmma.mma_async.sync.aligned.m64n" << Twine(width) << "k" << Twine(shape.step())
              << ".f32." << type << "." << type << " " << Instruction::list(names) << ", ";
        if (left.isBuffer())
          block << "left";
        else
          block << lhs[term].leftWords(e, row, k);
        block << ", right, " << (fromZero && k == op.getStart() && !term ? "0" : "1") << ", 1, 1";
        for (const hlgpu::MmaOperand &factor : {left, right})
          if (shape.elementBytes == 2 && factor.isBuffer())
            block << (factor.isKMajor() ? ", 0" : ", 1");
        block << ";\n\t";
      }
    }
  }
  e.define(op, (block << "wgmma.commit_group.sync.aligned;\n\t}").emit());
}

void emitOp(Emitter &e, hlgpu::MmaWaitOp op) {
  if (e.cta->launch.getTensorColumns())
    return waitForTensorMmas(e, op.getPending());
  // Passing the sums through the wait keeps their uses after it.
  Values sums;
  for (Value tile : op.getTiles())
    llvm::append_range(sums, e.registers(tile));
  Instruction wait(e, ValueRange(sums).getTypes());
  sums = (wait.tie(sums) << "wgmma.wait_group.sync.aligned " << Twine(op.getPending())).emit();
  for (ArrayRef<Value> rest = sums; Value tile : op.getFinished()) {
    uint32_t count = hlgpu::layoutOf(tile).registerCount();
    e.define(tile, Values(rest.take_front(count)));
    rest = rest.drop_front(count);
  }
}

/// Barriers 2 and 3 are where the first and the second warpgroup wait for their turn.
static void emitTurn(Emitter &e, bool takes, std::optional<uint64_t> only) {
  Value group = e.cta->warpTerm({0, 0, 1});
  Instruction turn(e);
  turn.guard(only ? e.fold<arith::CmpIOp>(arith::CmpIPredicate::eq, group, e.i32(*only)) : nullptr)
      << (takes ? "bar.sync " : "bar.arrive ") << e.fold<arith::XOrIOp>(group, e.i32(takes ? 2 : 3))
      << ", 256";
  turn.emit();
}

void emitOp(Emitter &e, hlgpu::TakeTurnOp op) { emitTurn(e, true, op.getGroup()); }

void emitOp(Emitter &e, hlgpu::PassTurnOp op) { emitTurn(e, false, op.getGroup()); }

} // namespace tilec::nvvm
