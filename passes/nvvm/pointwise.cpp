// Ops that each thread does on its own registers.
#include "passes/nvvm/indices.h"
#include "passes/nvvm/instruction.h"
#include "passes/nvvm/small_integers.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/TypeUtilities.h>

namespace tilec::nvvm {

using arith::CmpIPredicate;

/// `afn` marks `hl::fastExp2` and `hl::fastRcp`. The hardware has those instructions for f32 alone.
static bool isApproximate(Operation *op) {
  auto real = dyn_cast<arith::ArithFastMathInterface>(op);
  return real && getElementTypeOrSelf(op->getResult(0)).isF32() &&
         bitEnumContainsAll(real.getFastMathFlagsAttr().getValue(), arith::FastMathFlags::afn);
}

/// Its name in C, for double.
static const char *libdeviceName(Operation *op) {
  return llvm::TypeSwitch<Operation *, const char *>(op)
      .Case([](math::ExpOp) { return "exp"; })
      .Case([](math::Exp2Op) { return "exp2"; })
      .Case([](math::ExpM1Op) { return "expm1"; })
      .Case([](math::Log2Op) { return "log2"; })
      .Case([](math::Log1pOp) { return "log1p"; })
      .Case([](math::PowFOp) { return "pow"; })
      .Case([](math::ErfOp) { return "erf"; })
      .Case([](math::SinOp) { return "sin"; })
      .Case([](math::CosOp) { return "cos"; })
      .Case([](math::LogOp) { return "log"; })
      .Case([](math::RsqrtOp) { return "rsqrt"; })
      .Case([](math::TanhOp) { return "tanh"; })
      .Default([](Operation *) { return nullptr; });
}

/// Empty if the op is not a call.
static std::string functionFor(Operation *op) {
  if (isa<math::AbsFOp>(op))
    return "llvm.fabs";
  if (isa<math::FmaOp>(op))
    return "llvm.fma";
  // Upstream's conversions are undefined out of range, and the hardware saturates anyway.
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return isa<arith::FPToSIOp>(op) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
  Type element = op->getNumOperands() ? getElementTypeOrSelf(op->getOperand(0)) : Type();
  if (!isa_and_nonnull<Float32Type, Float64Type>(element))
    return "";
  if (isa<math::Exp2Op>(op) && isApproximate(op))
    return "llvm.nvvm.ex2.approx.ftz";
  if (const char *name = libdeviceName(op))
    return std::string("__nv_") + name + (element.isF32() ? "f" : "");
  return llvm::TypeSwitch<Operation *, const char *>(op)
      .Case([](math::FloorOp) { return "llvm.floor"; })
      .Case([](math::CeilOp) { return "llvm.ceil"; })
      .Case([](math::RoundEvenOp) { return "llvm.roundeven"; })
      .Case([](math::SqrtOp) { return "llvm.sqrt"; })
      .Default([](Operation *) { return ""; });
}

/// LLVM may assume anything after a division by zero or one that overflows, even that a bounds
/// check passes, so neither may reach it.
static Value emitDivision(Emitter &e, Operation *op, Value dividend, Value divisor) {
  auto number = [&](int64_t value) { return e.constant(divisor.getType(), value); };
  // This is how a size becomes a number of tiles. Without signs, the sum cannot overflow.
  if (isa<arith::CeilDivSIOp>(op) && e.facts.min(op->getOperand(0)) >= 0 &&
      e.facts.min(op->getOperand(1)) > 0)
    return e.fold<arith::DivUIOp>(
        e.fold<arith::AddIOp>(dividend, e.fold<arith::SubIOp>(divisor, number(1))), divisor);
  auto is = [&](CmpIPredicate predicate, Value a, int64_t b) {
    return e.fold<arith::CmpIOp>(predicate, a, number(b));
  };
  Value negates = is(CmpIPredicate::eq, divisor, -1);
  dividend = e.fold<arith::SelectOp>(negates, e.fold<arith::SubIOp>(number(0), dividend), dividend);
  divisor = e.fold<arith::SelectOp>(
      e.fold<arith::OrIOp>(negates, is(CmpIPredicate::eq, divisor, 0)), number(1), divisor);
  Value quotient = e.fold<arith::DivSIOp>(dividend, divisor);
  Value remainder = e.fold<arith::RemSIOp>(dividend, divisor);
  if (isa<arith::DivSIOp, arith::RemSIOp>(op))
    return isa<arith::DivSIOp>(op) ? quotient : remainder;

  // Truncation has already rounded down a positive quotient, and up a negative one.
  bool down = isa<arith::FloorDivSIOp>(op);
  Value wrongWay = is(down ? CmpIPredicate::slt : CmpIPredicate::sge,
                      e.fold<arith::XOrIOp>(remainder, divisor), 0);
  return e.fold<arith::SelectOp>(e.both(is(CmpIPredicate::ne, remainder, 0), wrongWay),
                                 e.fold<arith::AddIOp>(quotient, number(down ? -1 : 1)), quotient);
}

/// If `half` is the upper bf16 of a word, that word less its lower half is its f32. ptxas would
/// move it down and then up again.
static Value widenInPlace(Emitter &e, Value half) {
  auto extract = half.getDefiningOp<LLVM::ExtractElementOp>();
  auto pair = extract ? extract.getVector().getDefiningOp<LLVM::BitcastOp>() : nullptr;
  if (!pair || !half.getType().isBF16() || !pair.getArg().getType().isInteger(32) ||
      !isOneInteger(extract.getPosition()))
    return nullptr;
  return e.fold<LLVM::BitcastOp>(e.b.getF32Type(),
                                 e.fold<arith::AndIOp>(pair.getArg(), e.i32(0xffff0000)));
}

LogicalResult emitPointwise(Emitter &e, Operation *op) {
  std::string function = functionFor(op);
  if (function.empty() && !isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
    return op->emitOpError("cannot be lowered to NVVM");
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && hl::isSmallFloat(constant.getType())) {
    APInt bits = cast<FloatAttr>(constant.getValue()).getValue().bitcastToAPInt();
    e.define(constant, {e.constant(e.b.getI8Type(), bits.zext(8).getSExtValue())});
    return success();
  }
  if (auto comparison = dyn_cast<arith::CmpIOp>(op);
      comparison && emitRebasedComparison(e, comparison))
    return success();
  if (emitSmallIntegerCast(e, op))
    return success();
  bool shrinks = worksIn32Bits(op, e.facts);
  auto types = llvm::map_to_vector(
      op->getResults(), [&](Value v) { return e.registerType(getElementTypeOrSelf(v)); });
  bool divides = isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp>(op);
  bool mayDivideByZero =
      isa<arith::DivUIOp, arith::RemUIOp>(op) && e.facts.min(op->getOperand(1)) < 1;
  uint32_t count =
      hl::isTile(op->getResult(0)) ? hlgpu::layoutOf(op->getResult(0)).registerCount() : 1;

  SmallVector<Values> results(types.size());
  for (uint32_t reg = 0; reg < count; ++reg) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      Value value = e.registers(operand)[hl::isTile(operand) ? reg : 0];
      return shrinks ? e.fold<arith::TruncIOp>(e.b.getI32Type(), value) : value;
    });
    if (mayDivideByZero)
      operands[1] = e.fold<arith::MaxUIOp>(operands[1], e.constant(types[0], 1));
    bool widens = isa<arith::ExtFOp>(op) && types[0].isF32();
    if (Value widened = widens ? widenInPlace(e, operands[0]) : nullptr) {
      results[0].push_back(widened);
    } else if (!function.empty()) {
      results[0].push_back(e.call(function, types[0], operands));
    } else if (isa<arith::DivFOp>(op) && isApproximate(op)) {
      Value reciprocal = e.call("llvm.nvvm.rcp.approx.ftz.f", types[0], operands[1]);
      results[0].push_back(e.fold<arith::MulFOp>(reciprocal, operands[0]));
    } else if (divides) {
      Value result = emitDivision(e, op, operands[0], operands[1]);
      results[0].push_back(shrinks ? e.fold<arith::ExtSIOp>(types[0], result) : result);
    } else {
      Operation *scalar =
          e.b.create(op->getLoc(), op->getName().getIdentifier(), operands, types, op->getAttrs());
      for (auto [registers, result] : llvm::zip(results, scalar->getResults()))
        registers.push_back(result);
    }
  }
  for (auto [result, registers] : llvm::zip(op->getResults(), results))
    e.define(result, registers);
  return success();
}

void emitOp(Emitter &e, hl::BitcastOp op) {
  Type type = e.registerType(getElementTypeOrSelf(op.getType()));
  e.define(op, llvm::map_to_vector(e.registers(op.getSource()), [&](Value value) {
             return e.fold<LLVM::BitcastOp>(type, value);
           }));
}

/// The hardware converts the two codes of a byte. LLVM sees that codes which came from one, or go
/// to one, need not be taken apart.
static void emitE2m1Cast(Emitter &e, hl::Fp8CastOp op, bool encodes) {
  ArrayRef<Value> source = e.registers(op.getSource());
  Type i8 = e.b.getI8Type(), i16 = e.b.getI16Type();
  Values registers;
  for (size_t reg = 0; reg < source.size(); reg += 2) {
    Value low = source[reg], high = source[std::min(reg + 1, source.size() - 1)];
    if (encodes) {
      Value pair = e.fold<arith::TruncIOp>(
          i8, e.call("llvm.nvvm.ff.to.e2m1x2.rn.satfinite", i16, {high, low}));
      registers.push_back(e.fold<arith::AndIOp>(pair, e.constant(i8, 15)));
      registers.push_back(e.fold<arith::ShRUIOp>(pair, e.constant(i8, 4)));
    } else {
      Value pair = e.fold<arith::OrIOp>(low, e.fold<arith::ShLIOp>(high, e.constant(i8, 4)));
      Value halves = e.call("llvm.nvvm.e2m1x2.to.f16x2.rn", VectorType::get(2, e.b.getF16Type()),
                            e.fold<arith::ExtUIOp>(i16, pair));
      for (int half : {0, 1})
        registers.push_back(LLVM::ExtractElementOp::create(e.b, halves, e.i32(half)));
    }
  }
  registers.truncate(source.size());
  e.define(op, registers);
}

// The hardware converts pairs, and four codes fill a word.
void emitOp(Emitter &e, hl::Fp8CastOp op) {
  Type from = getElementTypeOrSelf(op.getSource()), to = getElementTypeOrSelf(op.getType());
  if (hl::isE2m1(from) || hl::isE2m1(to))
    return emitE2m1Cast(e, op, from.isF32());
  StringRef format = isa<Float8E4M3FNType>(from.isF32() ? to : from) ? "e4m3x2" : "e5m2x2";
  ArrayRef<Value> source = e.registers(op.getSource());
  Values registers;
  for (size_t reg = 0; reg < source.size(); reg += 4) {
    Values four(source.drop_front(reg).take_front(4));
    size_t count = four.size();
    four.resize(4, four.front());
    Values words = e.pack(four);
    Instruction convert(e, SmallVector<Type>(from.isF32() ? 1 : 2, e.b.getI32Type()));
    convert << "{\n\t.reg .b16 low, high;\n\t";
    if (from.isF32())
      convert << "cvt.rn.satfinite." << format << ".f32 low, " << words[1] << ", " << words[0]
              << ";\n\tcvt.rn.satfinite." << format << ".f32 high, " << words[3] << ", " << words[2]
              << ";\n\tmov.b32 $0, {low, high};\n\t}";
    else
      convert << "mov.b32 {low, high}, " << words[0] << ";\n\tcvt.rn.f16x2." << format
              << " $0, low;\n\tcvt.rn.f16x2." << format << " $1, high;\n\t}";
    Values converted = e.unpack(convert.emit(/*ordered=*/false), to, 4);
    registers.append(converted.begin(), converted.begin() + count);
  }
  e.define(op, registers);
}

void emitOp(Emitter &e, hl::InlinePtxOp op) {
  auto bitsFor = [&](Type type) -> Type {
    return e.b.getIntegerType(getElementTypeOrSelf(type).getIntOrFloatBitWidth());
  };
  auto types = llvm::map_to_vector(op.getResultTypes(), bitsFor);
  Value first = op.getResult(0);
  uint32_t count = hl::isTile(first) ? hlgpu::layoutOf(first).registerCount() : 1;
  SmallVector<Values> results(types.size());
  for (uint32_t reg = 0; reg < count; ++reg) {
    Instruction text(e, types);
    for (Value input : op.getInputs())
      text.name(e.fold<LLVM::BitcastOp>(bitsFor(input.getType()),
                                        e.registers(input)[hl::isTile(input) ? reg : 0]));
    text << "{\n\t" << op.getText() << "\n\t}";
    for (auto [list, bits, result] : llvm::zip(results, text.emit(false), op.getResults()))
      list.push_back(e.fold<LLVM::BitcastOp>(e.registerType(getElementTypeOrSelf(result)), bits));
  }
  for (auto [result, registers] : llvm::zip(op.getResults(), results))
    e.define(result, registers);
}

void emitOp(Emitter &e, hl::SplatOp op) {
  e.define(op, Values(hlgpu::layoutOf(op.getType()).registerCount(), e.scalar(op.getValue())));
}

void emitOp(Emitter &e, hl::IndexOp op) {
  Layout layout = hlgpu::layoutOf(op.getType());
  // Saying that the sum cannot wrap lets LLVM cancel `begin` when two indices are compared.
  bool isSafe = e.facts.max(op.getBegin()) < INT64_MAX - hl::maxTileElements;
  auto flags = isSafe ? arith::IntegerOverflowFlags::nsw : arith::IntegerOverflowFlags::none;
  Value first = e.threadTerm(layout.threads);
  Values indices;
  for (uint32_t reg = 0; reg < layout.registerCount(); ++reg) {
    Value lane = e.fold<arith::ExtUIOp>(e.b.getI64Type(),
                                        e.fold<arith::OrIOp>(first, e.i32(layout.position(reg))));
    indices.push_back(e.fold<arith::AddIOp>(e.scalar(op.getBegin()), lane, flags));
  }
  e.define(op, indices);
}

/// Defines `result` from the source's registers. `sourcePosition` maps one tile's to the other's.
static void rename(Emitter &e, Value result, Value source,
                   function_ref<uint32_t(uint32_t)> sourcePosition) {
  Layout to = hlgpu::layoutOf(result), from = hlgpu::layoutOf(source);
  Values registers;
  for (uint32_t reg = 0; reg < to.registerCount(); ++reg)
    registers.push_back(e.registers(source)[from.registerAt(sourcePosition(to.position(reg)))]);
  e.define(result, registers);
}

void emitOp(Emitter &e, hl::BroadcastOp op) {
  uint32_t repeated = hlgpu::repeatedBits(op);
  rename(e, op, op.getSource(),
         [&](uint32_t position) { return layout::extract(position, ~repeated); });
}

void emitOp(Emitter &e, hl::TransposeOp op) {
  auto back =
      layout::transposition(op.getType().getShape(), invertPermutationVector(op.getOrder()));
  rename(e, op, op.getSource(),
         [&](uint32_t position) { return layout::multiply(back, position); });
}

void emitOp(Emitter &e, hlgpu::SubtileOp op) {
  rename(e, op, op.getSource(), [&](uint32_t position) {
    return layout::deposit(position, ~op.getSkipped()) | op.getFirst();
  });
}

Values withinExtents(Emitter &e, RankedTensorType tile, ValueRange extents) {
  Layout layout = hlgpu::layoutOf(tile);
  Values within(layout.registerCount());
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (e.facts.min(extent) >= tile.getDimSize(axis))
      continue;
    uint32_t mask = layout::axisMask(tile.getShape(), axis);
    Value room = e.fold<arith::SubIOp>(e.clampToAxis(e.scalar(extent), tile.getDimSize(axis)),
                                       e.coordinate(layout, mask));
    for (auto [reg, condition] : llvm::enumerate(within)) {
      Value offset = e.i32(layout::extract(layout.position(reg), mask));
      condition = e.both(condition, e.fold<arith::CmpIOp>(CmpIPredicate::slt, offset, room));
    }
  }
  return within;
}

void emitOp(Emitter &e, hl::MaskOp op) {
  Values registers = e.registers(op.getValue());
  for (auto [value, other, within] : llvm::zip(registers, e.registers(op.getOther()),
                                               withinExtents(e, op.getType(), op.getExtents())))
    if (within)
      value = e.fold<arith::SelectOp>(within, value, other);
  e.define(op, registers);
}

} // namespace tilec::nvvm
