#include "passes/analysis/facts.h"

#include "base/signature.h"
#include "dialects/hl/access.h"
#include "passes/analysis/arithmetic.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

#include <numeric>

namespace tilec {

using llvm::KnownBits;

static ConstantIntRanges between(int64_t least, int64_t most) {
  return ConstantIntRanges::fromSigned(APInt(64, least, true),
                                       APInt(64, std::max(least, most), true));
}

static bool holdsIntegers(Value value) { return isa<IntegerType>(getElementTypeOrSelf(value)); }

static void assumeLowZeros(KnownBits &bits, unsigned count) {
  bits.Zero.setLowBits(count);
  bits.One.clearLowBits(count);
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

static constexpr std::array<std::pair<StringLiteral, int64_t Required::*>, 3> requiredKeys{
    {{"required_least", &Required::least},
     {"required_most", &Required::most},
     {"required_multiple", &Required::multiple}}};

Required Required::of(Value value) {
  Required required;
  if (Operation *op = value.getDefiningOp())
    for (auto [key, field] : requiredKeys)
      if (auto number = op->getAttrOfType<IntegerAttr>(key))
        required.*field = number.getInt();
  return required;
}

void Required::attachTo(Value value) const {
  for (auto [key, field] : requiredKeys)
    if (this->*field != Required().*field)
      value.getDefiningOp()->setAttr(key, IntegerAttr::get(value.getType(), this->*field));
}

std::optional<Blocks> blocksCountedBy(Value count) {
  auto division = count.getDefiningOp<arith::CeilDivSIOp>();
  std::optional<int64_t> block = division ? getConstantIntValue(division.getRhs()) : std::nullopt;
  if (block.value_or(0) < 1)
    return std::nullopt;
  return Blocks{division.getLhs(), *block};
}

std::optional<Blocks> blocksOf(scf::ForOp loop) {
  return isZeroInteger(loop.getLowerBound()) ? blocksCountedBy(loop.getUpperBound()) : std::nullopt;
}

std::optional<Blocks> Facts::blocksAround(scf::ForOp loop, int depth) {
  Value end = loop.getUpperBound();
  while (auto sooner = end.getDefiningOp<arith::MinSIOp>())
    end = sooner.getLhs();
  bool mayBeNegative = of(loop.getLowerBound(), depth + 1).range.smin().isNegative();
  return mayBeNegative ? std::nullopt : blocksCountedBy(end);
}

/// Whether a grid of `size` CTAs is empty if `count` is zero.
static bool vanishesWith(Value size, Value count, int depth = 0) {
  Operation *op = size.getDefiningOp();
  if (auto clusters = size.getDefiningOp<arith::CeilDivSIOp>();
      clusters && clusters.getLhs() == count)
    return true;
  return size == count ||
         (depth < 8 && isa_and_nonnull<arith::MulIOp, arith::MinSIOp>(op) &&
          llvm::any_of(
              op->getOperands(),
              [&](Value operand) { return vanishesWith(operand, count, depth + 1); }));
}

/// The count of which `id` is `x % max(count, 1)` or `min(x, max(count - 1, 0))`, both unsigned, as
/// a flat grid's tile numbers are. Null for anything else.
static Value countAbove(Value id) {
  Operation *op = id.getDefiningOp();
  if (!isa_and_nonnull<arith::RemUIOp, arith::MinUIOp>(op))
    return nullptr;
  auto bound = op->getOperand(1).getDefiningOp<arith::MaxSIOp>();
  if (isa<arith::RemUIOp>(op))
    return bound && isOneInteger(bound.getRhs()) ? bound.getLhs() : nullptr;
  auto last = bound ? bound.getLhs().getDefiningOp<arith::SubIOp>() : nullptr;
  return last && isZeroInteger(bound.getRhs()) && isOneInteger(last.getRhs()) ? last.getLhs()
                                                                              : nullptr;
}

/// The blocks of which `id` is sure to number one.
std::optional<Blocks> Facts::blocksNumberedBy(Value id, int depth) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(id))
    return loop.getInductionVar() == id ? blocksAround(loop, depth) : std::nullopt;
  Operation *parent = id.getParentBlock()->getParentOp();
  auto launch = dyn_cast<hlgpu::LaunchOp>(parent);
  if (auto argument = dyn_cast<BlockArgument>(id))
    return launch ? blocksCountedBy(launch.getGrid()[argument.getArgNumber()]) : std::nullopt;

  // The count is positive in any CTA that runs.
  launch = launch ? launch : parent->getParentOfType<hlgpu::LaunchOp>();
  Value count = countAbove(id);
  if (!launch || !count || of(count, depth + 1).range.smin().isNegative() ||
      !vanishesWith(launch.getGrid()[0], count))
    return std::nullopt;
  return blocksCountedBy(count);
}

/// If `op` is `length - id * block` for one of the blocks of `length`, a positive number that it is
/// a multiple of. Otherwise 0.
int64_t Facts::leastLengthLeft(Operation *op, int depth) {
  auto difference = dyn_cast<arith::SubIOp>(op);
  auto begin = difference ? difference.getRhs().getDefiningOp<arith::MulIOp>() : nullptr;
  std::optional<Blocks> walked = begin ? blocksNumberedBy(begin.getLhs(), depth) : std::nullopt;
  if (!walked || walked->length != difference.getLhs() ||
      walked->block != getConstantIntValue(begin.getRhs()))
    return 0;
  unsigned zeros = std::min(of(walked->length, depth + 1).bits.countMinTrailingZeros(), 62U);
  return std::lcm(std::gcd(int64_t{1} << zeros, walked->block),
                  std::gcd(Required::of(walked->length).multiple, walked->block));
}

Facts::Fact Facts::derive(Value value, int depth) {
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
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
  } else if (isa<hlgpu::ClusterRankOp>(op)) {
    auto launch = op->getParentOfType<hlgpu::LaunchOp>();
    fact.range = between(0, launch ? launch.getCluster() - 1 : hlgpu::maxCluster - 1);
  } else if (rearranges(op)) {
    fact = of(op->getOperand(0), depth + 1);
  } else if (auto index = dyn_cast<hl::IndexOp>(op)) {
    int64_t last = llvm::PowerOf2Ceil(index.getType().getNumElements()) - 1;
    if (most(index.getBegin()) <= INT64_MAX - last)
      fact.range = between(least(index.getBegin()), most(index.getBegin()) + last);
  } else if (auto inferable = dyn_cast<InferIntRangeInterface>(op);
             inferable && llvm::all_of(op->getOperands(), holdsIntegers)) {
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
    if (isa<arith::DivUIOp, arith::RemUIOp>(op) && ranges[1].umin().isZero())
      return fact;
    inferable.inferResultRanges(ranges, [&](Value result, const ConstantIntRanges &range) {
      if (result == value)
        fact.range = range;
    });
    fact.bits = lowBits(op, bits, width);
    if (int64_t left = width == 64 ? leastLengthLeft(op, depth) : 0)
      fact.range =
          between(std::max(left, fact.range.smin().getSExtValue()), most(op->getOperand(0)));
  }
  if (Required required = Required::of(value); required != Required()) {
    fact.range = between(std::max(required.least, fact.range.smin().getSExtValue()),
                         std::min(required.most, fact.range.smax().getSExtValue()));
    assumeLowZeros(fact.bits, llvm::countr_zero<uint64_t>(required.multiple));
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
      assumeLowZeros(fact.bits, llvm::Log2_64(vectorBytes / hl::elementBytes(element)));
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
  if (atomic && atomic.isOrdered())
    return "an ordered atomic has no vector form";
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
