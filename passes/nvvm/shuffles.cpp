// Elements that move between threads: conversions and reductions within a warp, takes and counts.
#include "layout/conversion.h"
#include "passes/nvvm/instruction.h"
#include "passes/tile_builder.h"

namespace tilec::nvvm {

Value shuffle(Emitter &e, NVVM::ShflKind kind, Value value, Value lane) {
  Values words = e.pack(value);
  for (Value &word : words)
    word =
        NVVM::ShflOp::create(e.b, word.getType(), e.i32(-1), word, lane, e.i32(31), kind, nullptr);
  return e.unpack(words, value.getType(), 1).front();
}

static Values transposeMatrices(Emitter &e, const Values &source, const Layout &from,
                                const Layout &to) {
  // What pairs the halves of a word before picks among lanes after, and the reverse.
  uint32_t pairBefore = to.threads[2], pairAfter = from.threads[2];
  Values registers(to.registerCount());
  for (uint32_t reg = 0; reg < to.registerCount(); ++reg) {
    uint32_t position = to.position(reg);
    if (position & pairAfter)
      continue;
    Values pair{source[from.registerAt(position)], source[from.registerAt(position | pairBefore)]};
    Instruction move(e, e.b.getI32Type());
    move << "movmatrix.sync.aligned.m8n8.trans.b16 $0, " << e.pack(pair).front();
    pair = e.unpack(move.emit(/*ordered=*/false), pair[0].getType(), 2);
    registers[reg] = pair[0];
    registers[to.registerAt(position | pairAfter)] = pair[1];
  }
  return registers;
}

void emitOp(Emitter &e, hlgpu::ConvertOp op) {
  Layout from = hlgpu::layoutOf(op.getSource()), to = hlgpu::layoutOf(op.getType());
  layout::Conversion conversion(from, to, hl::elementBytes(op.getType().getElementType()));
  if (conversion.kind == layout::Conversion::Kind::Transpose)
    return e.define(op, transposeMatrices(e, e.registers(op.getSource()), from, to));
  // The lane that holds a position, which is linear in the position.
  auto holder = [&](uint32_t position) {
    uint32_t lane = 0;
    for (auto [bit, step] : llvm::enumerate(from.lanes()))
      lane |= (position & step ? 1U : 0U) << bit;
    return lane;
  };
  Value firstHolder = e.threadTerm(llvm::map_to_vector(to.threads, holder));
  Value threadPosition = e.threadTerm(to.threads);
  std::vector<uint32_t> choiceBits = layout::bitsOf(conversion.choiceMask);

  Values registers;
  for (uint32_t reg = 0; reg < to.registerCount(); ++reg) {
    uint32_t position = to.position(reg);
    Values choices;
    for (uint32_t choice = 0; choice < 1U << choiceBits.size(); ++choice) {
      Value value = e.registers(
          op.getSource())[from.registerAt(position | layout::multiply(choiceBits, choice))];
      if (conversion.kind != layout::Conversion::Kind::Rename)
        value = shuffle(e, NVVM::ShflKind::idx, value,
                        e.fold<arith::XOrIOp>(firstHolder, e.i32(holder(position))));
      choices.push_back(value);
    }
    for (uint32_t bit : choiceBits) {
      Value isSet = e.fold<arith::CmpIOp>(
          arith::CmpIPredicate::ne, e.fold<arith::AndIOp>(threadPosition, e.i32(bit)), e.i32(0));
      for (size_t i = 0; i < choices.size() / 2; ++i)
        choices[i] = e.fold<arith::SelectOp>(isSet, choices[2 * i + 1], choices[2 * i]);
      choices.truncate(choices.size() / 2);
    }
    registers.push_back(choices.front());
  }
  e.define(op, registers);
}

/// The product that `op` sums, if the two may be fused.
static arith::MulFOp fusedProduct(hlgpu::WarpReduceOp op) {
  auto product = op.getSource().getDefiningOp<arith::MulFOp>();
  bool mayFuse = product && op.getCombiner() == hl::Combiner::Sum &&
                 bitEnumContainsAny(product.getFastmath(), arith::FastMathFlags::contract);
  return mayFuse ? product : nullptr;
}

void emitOp(Emitter &e, hlgpu::WarpReduceOp op) {
  Layout layout = hlgpu::layoutOf(op.getSource());
  uint32_t along = layout::axisMask(op.getSource().getType().getShape(), op.getAxis());
  uint32_t reducedRegisters = layout.registerAt(along);
  SmallVector<Values> parts(hlgpu::layoutOf(op.getType()).registerCount());
  arith::MulFOp product = fusedProduct(op);
  for (auto [reg, value] : llvm::enumerate(e.registers(op.getSource()))) {
    Values &part = parts[layout::extract(reg, ~reducedRegisters)];
    if (product && !part.empty())
      part[0] = LLVM::FMAOp::create(e.b, e.registers(product.getLhs())[reg],
                                    e.registers(product.getRhs())[reg], part[0]);
    else
      part.push_back(value);
  }

  Values results;
  for (Values &part : parts) {
    // A tree has a shorter chain than a running total, and less rounding error.
    for (size_t half = part.size() / 2; half; half /= 2)
      for (size_t i = 0; i < half; ++i)
        part[i] = combine(e.b, op.getCombiner(), part[i], part[i + half]);
    results.push_back(part.front());
  }
  for (auto [bit, step] : llvm::enumerate(layout.lanes()))
    if (step & along)
      for (Value &value : results)
        value = combine(e.b, op.getCombiner(), value,
                        shuffle(e, NVVM::ShflKind::bfly, value, e.i32(1 << bit)));
  e.define(op, results);
}

/// The address of an element of a buffer's first slot, whose position is known only at run time.
static Value addressOf(Emitter &e, Value buffer, Value position) {
  hlgpu::AllocOp alloc = hlgpu::allocOf(buffer);
  int bytes = hl::elementBytes(alloc.getType().getTile().getElementType());
  auto steps =
      llvm::map_to_vector(*alloc.getSwizzle(), [&](uint32_t step) { return step * bytes; });
  Value start = e.advance(e.sharedBase(), e.i32(*alloc.getOffset()));
  return e.advance(start, e.linear(position, steps));
}

void emitOp(Emitter &e, hlgpu::CountOp op) {
  Value owns = e.ownsElements(hlgpu::layoutOf(op.getPositions()));
  Value size = e.i32(op.getBuffer().getType().getTile().getNumElements());
  for (Value position : e.registers(op.getPositions())) {
    Value isInside = e.fold<arith::CmpIOp>(arith::CmpIPredicate::ult, position, size);
    Instruction add(e);
    add.guard(e.both(owns, isInside))
        << "red.shared.add.u32 [" << addressOf(e, op.getBuffer(), position) << "], 1";
    add.emit();
  }
}

void emitOp(Emitter &e, hlgpu::TakeOp op) {
  Type element = op.getType().getElementType();
  int bytes = hl::elementBytes(element);
  Type stored = element.isInteger(1) ? e.b.getI8Type() : e.registerType(element);
  Values registers;
  for (Value position : e.registers(op.getPositions())) {
    Value value = LLVM::LoadOp::create(e.b, stored, addressOf(e, op.getBuffer(), position), bytes);
    registers.push_back(element.isInteger(1) ? e.fold<arith::TruncIOp>(element, value) : value);
  }
  e.define(op, registers);
}

} // namespace tilec::nvvm
