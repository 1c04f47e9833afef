// What a kernel says at run time: prints, and expectations that fail.
#include "passes/nvvm/instruction.h"

#include <llvm/Support/FormatVariadic.h>

namespace tilec::nvvm {

/// Room for that many arguments of `vprintf`.
static Value allocateArguments(Emitter &e, size_t count) {
  // In a loop, each iteration would take more of the stack.
  OpBuilder::InsertionGuard guard(e.b);
  auto function = e.b.getBlock()->getParent()->getParentOfType<LLVM::LLVMFuncOp>();
  e.b.setInsertionPointToStart(&function.front());
  return LLVM::AllocaOp::create(e.b, LLVM::LLVMPointerType::get(e.b.getContext()), e.b.getI64Type(),
                                e.i32(count), 8);
}

/// `values` are i64s and f64s.
static void print(Emitter &e, Value format, Value arguments, ValueRange values) {
  for (auto [i, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(e.b, value, e.advance(arguments, e.i32(8 * i)), 8);
  format = LLVM::AddrSpaceCastOp::create(e.b, arguments.getType(), format);
  e.call("vprintf", e.b.getI32Type(), {format, arguments});
}

void emitOp(Emitter &e, hl::PrintOp op) {
  RankedTensorType type = hl::tileTypeOf(op.getValues()[0]);
  Layout layout = hlgpu::layoutOf(type);
  Type i64 = e.b.getI64Type();
  Value format = e.text(op.getFormat()), arguments = allocateArguments(e, op.getNumOperands());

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
      values.push_back(value.getType().isF32() ? e.fold<arith::ExtFOp>(e.b.getF64Type(), value)
                                               : value);
    }
    print(e, format, arguments, values);
  }
}

/// A format that prints `text` as it is.
static std::string verbatim(StringRef text) { return llvm::join(llvm::split(text, '%'), "%%"); }

void emitOp(Emitter &e, hl::ExpectOp op) {
  RankedTensorType type = op.getCondition().getType();
  Value yes = e.constant(e.b.getI1Type(), -1), fails = e.constant(e.b.getI1Type(), 0);
  for (auto [holds, within] :
       llvm::zip(e.registers(op.getCondition()), withinExtents(e, type, op.getExtents())))
    fails = e.fold<arith::OrIOp>(fails, e.both(within, e.fold<arith::XOrIOp>(holds, yes)));
  fails = e.both(e.ownsElements(hlgpu::layoutOf(type)), fails);
  Values tile = llvm::map_to_vector(op.getTile(), [&](Value number) { return e.scalar(number); });
  std::string failure = hl::ExpectOp::describeFailure(
      verbatim(op.getMessage()), SmallVector<std::string>(tile.size(), "%lld"));

  // To ptxas this is a comment, so it drops whatever only the condition needs.
  Instruction check(e);
  (check << "//emulator: ").guard(fails) << "fail " << e.text(failure);
  for (Value number : tile)
    check << ", " << number;
  check.emit();
  if (!op.getOnGpu())
    return;

  auto line = op.getLoc()->findInstanceOf<FileLineColLoc>();
  std::string place =
      line ? llvm::formatv("{0}:{1}: ", verbatim(line.getFilename()), line.getLine()).str() : "";
  OpBuilder::InsertionGuard guard(e.b);
  e.b.setInsertionPointToStart(scf::IfOp::create(e.b, fails, false).thenBlock());
  print(e, e.text(place + failure + "\n"), allocateArguments(e, tile.size()), tile);
  (Instruction(e) << "trap").emit();
}

} // namespace tilec::nvvm
