#include "passes/nvvm/emitter.h"

namespace tilec::nvvm {

void emitOp(Emitter &e, hl::PrintOp op) {
  RankedTensorType type = hl::tileTypeOf(op.getValues()[0]);
  Layout layout = hlgpu::layoutOf(type);
  Type pointer = LLVM::LLVMPointerType::get(e.b.getContext()), i64 = e.b.getI64Type();
  Value format = LLVM::AddrSpaceCastOp::create(e.b, pointer, e.text(op.getFormat())), arguments;
  {
    // In a loop, each iteration would take more of the stack.
    OpBuilder::InsertionGuard guard(e.b);
    auto function = format.getParentRegion()->getParentOfType<LLVM::LLVMFuncOp>();
    e.b.setInsertionPointToStart(&function.front());
    arguments = LLVM::AllocaOp::create(e.b, pointer, i64, e.i32(op.getNumOperands()), 8);
  }

  for (auto [reg, within] : llvm::enumerate(withinExtents(e, type, op.getExtents()))) {
    OpBuilder::InsertionGuard guard(e.b);
    if (Value prints = e.both(e.ownsElements(layout), within))
      e.b.setInsertionPointToStart(scf::IfOp::create(e.b, prints, false).thenBlock());
    Values values;
    for (int64_t axis = 0; axis < type.getRank(); ++axis) {
      uint32_t mask = layout::axisMask(type.getShape(), axis);
      Value own = e.i32(layout::extract(layout.position(reg), mask));
      values.push_back(
          e.fold<arith::ExtUIOp>(i64, e.fold<arith::OrIOp>(e.coordinate(layout, mask), own)));
    }
    for (Value tile : op.getValues()) {
      Value value = e.registers(tile)[reg];
      values.push_back(value.getType() == i64 ? value
                                              : e.fold<arith::ExtFOp>(e.b.getF64Type(), value));
    }
    for (auto [i, value] : llvm::enumerate(values))
      LLVM::StoreOp::create(e.b, value, e.advance(arguments, e.i32(8 * i)), 8);
    e.call("vprintf", e.b.getI32Type(), {format, arguments});
  }
}

} // namespace tilec::nvvm
