// Hopper's MMAs.
#include "passes/gpu/mma_rules.h"
#include "passes/nvvm/cta.h"
#include "passes/nvvm/fragments.h"

namespace tilec::nvvm {

// All of an MMA is one block of PTX. Were anything that defines an operand to come between its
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
  for (size_t part = 0; part < left.parts.size(); ++part) {
    if (left.isBuffer())
      sharedLhs.emplace_back(e, left, part, groupRows, /*version=*/0);
    else
      lhs.emplace_back(e, left.parts[part]);
    rhs.emplace_back(e, right, part, groupColumns, /*version=*/0);
  }

  bool fromZero = hlgpu::isZeroTile(op.getAcc());
  Instruction block(e, ValueRange(acc.registers).getTypes());
  if (!fromZero)
    block.tie(acc.registers);
  block << "{\n\t.reg .b32 low;\n\t.reg .b64 left, right;\n\twgmma.fence.sync.aligned;\n\t";
  uint32_t width = columnsAtOnce(op);
  for (uint32_t k = op.getStart(); k < op.getDepth(); k += shape.step()) {
    for (size_t part = 0; part < rhs.size(); ++part) {
      for (auto [row, column] : acc.fragments(64, width)) {
        if (left.isBuffer())
          sharedLhs[part].describe(block, "left", row, k);
        rhs[part].describe(block, "right", column, k);
        auto names = llvm::map_to_vector(acc.cells(row, column, width), [&](Value *cell) {
          return block.results[cell - acc.registers.data()];
        });
        block << "wgmma.mma_async.sync.aligned.m64n" << Twine(width) << "k" << Twine(shape.step())
              << "." << shape.acc.name << "." << shape.operands.name << "."
              << shape.rhsOperands.name << " " << Instruction::list(names) << ", ";
        if (left.isBuffer())
          block << "left";
        else
          block << lhs[part].leftWords(e, row, k);
        block << ", right, " << (fromZero && k == op.getStart() && !part ? "0" : "1");
        // Floats could be negated here.
        if (shape.acc != MmaFormat::s32())
          block << ", 1, 1";
        for (const hlgpu::MmaOperand &operand : {left, right})
          if (shape.operands.bits == 16 && operand.isBuffer())
            block << (operand.isKMajor() ? ", 0" : ", 1");
        block << ";\n\t";
      }
    }
  }
  e.define(op, (block << "wgmma.commit_group.sync.aligned;\n\t}").emit());
}

void emitOp(Emitter &e, hlgpu::MmaWaitOp op) {
  if (op.getEngine() == hl::Engine::Tcgen05)
    return waitForTensorMmas(e, op.getPending());
  // Passing the accumulators through the wait keeps their uses after it.
  Values accumulators;
  for (Value tile : op.getTiles())
    llvm::append_range(accumulators, e.registers(tile));
  Instruction wait(e, ValueRange(accumulators).getTypes());
  accumulators =
      (wait.tie(accumulators) << "wgmma.wait_group.sync.aligned " << Twine(op.getPending())).emit();
  for (ArrayRef<Value> rest = accumulators; Value tile : op.getFinished()) {
    uint32_t count = hlgpu::layoutOf(tile).registerCount();
    e.define(tile, Values(rest.take_front(count)));
    rest = rest.drop_front(count);
  }
}

} // namespace tilec::nvvm
