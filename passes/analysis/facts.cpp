#include "passes/analysis/facts.h"

#include "base/signature.h"
#include "dialects/hl/access.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tilec {

using llvm::KnownBits;

static ConstantIntRanges between(int64_t least, int64_t most) {
  return ConstantIntRanges::fromSigned(APInt(64, least, true),
                                       APInt(64, std::max(least, most), true));
}

static KnownBits lowBits(Operation *op, ArrayRef<KnownBits> operands, unsigned width) {
  return llvm::TypeSwitch<Operation *, KnownBits>(op)
      .Case([&](arith::AddIOp) { return KnownBits::add(operands[0], operands[1]); })
      .Case([&](arith::SubIOp) { return KnownBits::sub(operands[0], operands[1]); })
      .Case([&](arith::MulIOp) { return KnownBits::mul(operands[0], operands[1]); })
      .Case([&](arith::AndIOp) { return operands[0] & operands[1]; })
      .Case([&](arith::ShLIOp) { return KnownBits::shl(operands[0], operands[1]); })
      .Case([&](arith::ExtSIOp) { return operands[0].sext(width); })
      .Case<arith::MinSIOp, arith::MaxSIOp, arith::SelectOp>(
          [&](auto) { return operands.back().intersectWith(operands.drop_back().back()); })
      .Default([&](Operation *) { return KnownBits(width); });
}

std::optional<Blocks> blocksOf(scf::ForOp loop) {
  auto count = loop.getUpperBound().getDefiningOp<arith::CeilDivSIOp>();
  std::optional<int64_t> block = count ? getConstantIntValue(count.getRhs()) : std::nullopt;
  if (block.value_or(0) < 1 || !isZeroInteger(loop.getLowerBound()))
    return std::nullopt;
  return Blocks{count.getLhs(), *block};
}

/// Whether `op` is `length - id * block` in a loop over the blocks of `length`, which is positive.
static bool isLengthLeft(Operation *op) {
  auto difference = dyn_cast<arith::SubIOp>(op);
  auto begin = difference ? difference.getRhs().getDefiningOp<arith::MulIOp>() : nullptr;
  scf::ForOp loop = begin ? scf::getForInductionVarOwner(begin.getLhs()) : nullptr;
  std::optional<Blocks> walked = loop ? blocksOf(loop) : std::nullopt;
  return walked && loop.getInductionVar() == begin.getLhs() &&
         walked->length == difference.getLhs() &&
         walked->block == getConstantIntValue(begin.getRhs());
}

Facts::Fact Facts::derive(Value value, int depth) {
  unsigned width = value.getType().getIntOrFloatBitWidth();
  Fact fact{ConstantIntRanges::maxRange(width), KnownBits(width)};
  // Giving up is always sound, and keeps a long chain from overflowing the stack.
  if (depth > 64)
    return fact;
  auto least = [&](Value v) { return of(v, depth + 1).range.smin().getSExtValue(); };
  auto most = [&](Value v) { return of(v, depth + 1).range.smax().getSExtValue(); };

  Operation *op = value.getDefiningOp();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *owner = argument.getOwner()->getParentOp();
    auto below = [&](Value end) { return std::max<int64_t>(most(end), 1) - 1; };
    if (auto launch = dyn_cast<hlgpu::LaunchOp>(owner))
      fact.range = between(
          0, std::min<int64_t>(below(launch.getGrid()[argument.getArgNumber()]), INT32_MAX - 1));
    else if (auto loop = dyn_cast<scf::ForOp>(owner);
             loop && value == loop.getInductionVar() && width == 64)
      fact.range = between(least(loop.getLowerBound()), below(loop.getUpperBound()));
  } else if (isa<hl::SizeOp>(op)) {
    fact.range = between(0, maxSize);
  } else if (isa<hl::StrideOp>(op)) {
    fact.range = between(-maxSize, maxSize);
  } else if (isa<hlgpu::SmCountOp, hlgpu::GridSizeOp>(op)) {
    fact.range = between(1, INT32_MAX);
  } else if (auto inferable = dyn_cast<InferIntRangeInterface>(op);
             inferable && llvm::all_of(op->getOperandTypes(), llvm::IsaPred<IntegerType>)) {
    SmallVector<ConstantIntRanges> ranges;
    SmallVector<KnownBits> bits;
    for (Value operand : op->getOperands()) {
      Fact operandFact = of(operand, depth + 1);
      ranges.push_back(operandFact.range);
      bits.push_back(operandFact.bits);
    }
    // Division by zero is undefined upstream, but has an unspecified result here.
    if (isa<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp>(op) &&
        !ranges[1].smin().isStrictlyPositive())
      return fact;
    inferable.inferResultRanges(ranges, [&](Value result, const ConstantIntRanges &range) {
      if (result == value)
        fact.range = range;
    });
    fact.bits = lowBits(op, bits, width);
    if (width == 64 && isLengthLeft(op))
      fact.range = between(int64_t{1} << std::min(fact.bits.countMinTrailingZeros(), 62U),
                           most(op->getOperand(0)));
  }

  if (std::optional<APInt> constant = fact.range.getConstantValue()) {
    fact.bits = KnownBits::makeConstant(*constant);
    return fact;
  }
  for (Operation *user : value.getUsers()) {
    auto source = dyn_cast<hl::TensorSource>(user);
    auto tensor = dyn_cast<hl::TensorOp>(user);
    if ((source && source.getAlignedRows() && source.getSizes().back() == value) ||
        (tensor && tensor.getAlignedStrides() &&
         llvm::is_contained(tensor.getStrides().drop_back(), value))) {
      Type element = cast<hl::TensorType>(user->getResult(0).getType()).getElementType();
      int zeros = llvm::Log2_64(vectorBytes / hl::elementBytes(element));
      fact.bits.Zero.setLowBits(zeros);
      fact.bits.One.clearLowBits(zeros);
    }
  }
  return fact;
}

Facts::Fact Facts::of(Value value, int depth) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Fact fact = derive(value, depth);
  known.try_emplace(value, fact);
  return fact;
}

std::optional<int64_t> Facts::residue(Value value, int64_t modulus) {
  KnownBits bits = of(value).bits;
  if ((bits.Zero | bits.One).countr_one() < llvm::Log2_64(modulus))
    return std::nullopt;
  return bits.One.getZExtValue() & (modulus - 1);
}

bool Facts::isAtMost(Value a, Value b, int depth) {
  if (a == b || max(a) <= min(b))
    return true;
  auto least = a.getDefiningOp<arith::MinSIOp>();
  return least && depth < 4 &&
         (isAtMost(least.getLhs(), b, depth + 1) || isAtMost(least.getRhs(), b, depth + 1));
}

int64_t Facts::maxIterations(scf::ForOp loop) {
  int64_t distance;
  if (llvm::SubOverflow(max(loop.getUpperBound()), min(loop.getLowerBound()), distance))
    return INT64_MAX;
  return llvm::divideCeil(std::max<int64_t>(distance, 0),
                          std::max<int64_t>(min(loop.getStep()), 1));
}

/// Whether neighbours along the tile's last axis are sure to be equal.
static bool isUniformInRows(Value tile, int depth = 0) {
  Operation *op = tile.getDefiningOp();
  if (!hl::isTile(tile) || hl::tileTypeOf(tile).getShape().back() == 1 ||
      isa_and_nonnull<hl::SplatOp>(op))
    return true;
  return op && depth < 6 && (hl::isPointwise(op) || isa<hl::BroadcastOp>(op)) &&
         llvm::all_of(op->getOperands(), [&](Value v) { return isUniformInRows(v, depth + 1); });
}

static std::optional<std::string> indexingObstacle(hl::Access access) {
  auto indexed = dyn_cast<hl::Indexed>(*access);
  if (!indexed)
    return std::nullopt;
  auto atomic = dyn_cast<hl::AtomicOp>(*access);
  if (atomic && !(atomic.getPacked() && atomic->use_empty()))
    return "only an atomic sum of floats whose result is unused has a vector form, from sm_90 on";
  if (!llvm::all_of(indexed.getIndices(), [](Value index) { return isUniformInRows(index); }) ||
      (indexed.getMask() && !isUniformInRows(indexed.getMask())))
    return "its indices or its mask may differ between neighbours along its last axis";
  return std::nullopt;
}

std::optional<std::string> Facts::vectorObstacle(hl::Access access, int64_t width, bool mayShift) {
  hl::TensorOp argument = hl::argumentOf(access.getTensor());
  OperandRange strides = argument.getStrides();
  if (!hl::isContiguous(access) || !hl::hasUnitStride(argument))
    return "neighbours along its last axis are not known to be neighbours in memory";
  if (std::optional<std::string> obstacle = indexingObstacle(access))
    return obstacle;
  // Every stride of a dense tensor is a multiple of the last size.
  auto isMultiple = [&](Value value) { return residue(value, width) == 0; };
  if (!argument.getAlignedBase() || !isMultiple(hl::sizesOf(access.getTensor()).back()) ||
      (!strides.empty() && !llvm::all_of(strides.drop_back(), isMultiple)))
    return "its tensor's rows are not known to be aligned";
  std::optional<int64_t> shift = residue(access.getOffsets().back(), width);
  if (shift == 0 && !isMultiple(access.getExtents().back()))
    return "it may end in the middle of one";
  // Two vectors of two would be no better than two elements.
  if (shift == 0 || (shift > 0 && mayShift && width > 2 && argument.getRole() == hl::Role::Input &&
                     !isa<hl::Indexed>(*access)))
    return std::nullopt;
  return "it is not known to start at an aligned place in its row";
}

int64_t Facts::width(hl::Access access, bool mayShift) {
  int64_t width = widestVector(access.getTileType());
  while (width > 1 && vectorObstacle(access, width, mayShift))
    width /= 2;
  return width;
}

} // namespace tilec
