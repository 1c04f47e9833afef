// The conversion instruction takes one integer at a time, at an eighth of the rate of arithmetic,
// which is what bounds a dot of quantised weights. But a float with m bits of mantissa counts in
// ones from 2^m up. So an integer of at most m bits is put in the mantissa of 2^m, and 2^m is
// subtracted. That is exact, and takes a permutation, a logical op and a subtraction for each pair.
#include "passes/nvvm/small_integers.h"

#include "passes/nvvm/instruction.h"

#include <mlir/IR/TypeUtilities.h>

namespace tilec::nvvm {

namespace {
/// Each integer is `offset` plus the bits of `source` under `mask`, of which the highest counts
/// negatively if `isSigned`.
struct BitField {
  Value source;
  uint64_t mask;
  bool isSigned;
  int64_t offset;
};
} // namespace

static std::optional<int64_t> constantOf(Value tile, Facts &facts) {
  return facts.min(tile) == facts.max(tile) ? std::optional(facts.min(tile)) : std::nullopt;
}

/// A mask or a constant term that the integers end with is applied to whole pairs instead.
static std::optional<BitField> bitFieldOf(Value tile, bool isUnsigned, Facts &facts) {
  constexpr int64_t small = 1 << 12;
  int64_t least = facts.min(tile), most = facts.max(tile);
  if (unsigned width = getElementTypeOrSelf(tile).getIntOrFloatBitWidth(); isUnsigned && least < 0)
    return BitField{tile, llvm::maxUIntN(width), false, 0};
  if (least < -small || most > small)
    return std::nullopt;

  Operation *op = tile.getDefiningOp();
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::AndIOp>(op)) {
    Value rest = op->getOperand(0);
    std::optional<int64_t> constant = constantOf(op->getOperand(1), facts);
    if (constant && isa<arith::AndIOp>(op) && *constant >= 0)
      return BitField{rest, static_cast<uint64_t>(*constant), false, 0};
    if (constant && !isa<arith::AndIOp>(op) && -small <= *constant && *constant <= small) {
      int64_t term = isa<arith::AddIOp>(op) ? *constant : -*constant;
      // The ranges differ if the sum may wrap.
      if (std::optional<BitField> field = bitFieldOf(rest, false, facts);
          field && facts.min(rest) + term == least && facts.max(rest) + term == most) {
        field->offset += term;
        return field;
      }
    }
  }
  uint64_t magnitude = std::max({most, ~least, int64_t{0}});
  return BitField{tile, llvm::maxUIntN(std::bit_width(magnitude) + (least < 0)), least < 0, 0};
}

bool emitSmallIntegerCast(Emitter &e, Operation *op) {
  Value result = op->getResult(0);
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(result));
  // Such integers pass through f32 unchanged.
  Operation *cast = isa<arith::TruncFOp>(op) ? op->getOperand(0).getDefiningOp() : op;
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(cast) || !hl::isTile(result) ||
      element.getWidth() != 16 || hlgpu::layoutOf(result).registerCount() < 2 ||
      getElementTypeOrSelf(cast->getOperand(0)).isInteger(1))
    return false;
  std::optional<BitField> field =
      bitFieldOf(cast->getOperand(0), isa<arith::UIToFPOp>(cast), e.facts);
  const uint32_t base = element.isBF16() ? 128 : 1024,
                 baseBits = element.isBF16() ? 0x4300 : 0x6400;
  // The bit above a bf16's mantissa doubles 2^7, so a whole byte takes only one more logical op.
  if (!field || field->mask >= (element.isBF16() ? 2 * base : base))
    return false;
  bool isByte = field->mask >= base;
  uint32_t sign = field->isSigned ? std::bit_floor(field->mask) : 0;
  // This is what is left to add, and a float must hold it exactly.
  int64_t term = field->offset + (isByte ? base - sign : -int64_t{base + sign});
  if (std::abs(term) > 2 * base)
    return false;

  auto pairType = VectorType::get(2, element);
  auto twice = [&](uint32_t half) { return e.i32(half * 0x10001); };
  auto word = [&](Value integer) {
    unsigned width = integer.getType().getIntOrFloatBitWidth();
    if (width == 32)
      return integer;
    return width < 32 ? e.fold<arith::ExtUIOp>(e.b.getI32Type(), integer)
                      : e.fold<arith::TruncIOp>(e.b.getI32Type(), integer);
  };
  Value addend = arith::ConstantOp::create(
      e.b, DenseElementsAttr::get(pairType, e.b.getFloatAttr(element, static_cast<double>(term))));
  Values registers;
  for (ArrayRef<Value> rest = e.registers(field->source); !rest.empty();
       rest = rest.drop_front(2)) {
    constexpr int lowHalves = 0x5410;
    Value bits = e.call("llvm.nvvm.prmt", e.b.getI32Type(),
                        {word(rest[0]), word(rest[1]), e.i32(lowHalves)});
    // This is (a & b) ^ c. ptxas would not merge two ops that each have a constant.
    auto floats = [&](uint32_t mask, uint32_t flipped) {
      Instruction logic(e, e.b.getI32Type());
      logic << "lop3.b32 $0, " << bits << ", " << twice(mask) << ", " << twice(baseBits | flipped)
            << ", 0x6a";
      return e.fold<LLVM::BitcastOp>(pairType, logic.emit(/*ordered=*/false).front());
    };
    Value pair = isByte ? e.fold<arith::SubFOp>(floats(field->mask & (base - 1), 0),
                                                floats(field->mask & base, base - sign))
                        : floats(field->mask, sign);
    if (term)
      pair = e.fold<arith::AddFOp>(pair, addend);
    for (int half : {0, 1})
      registers.push_back(LLVM::ExtractElementOp::create(e.b, pair, e.i32(half)));
  }
  e.define(result, registers);
  return true;
}

} // namespace tilec::nvvm
