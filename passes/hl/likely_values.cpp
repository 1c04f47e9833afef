#include "passes/hl/likely_values.h"

#include "dialects/hl/access.h"
#include "dialects/hl/signature.h"

namespace tilec {

/// The length of a range of which nothing is known, and the iterations of a while loop.
constexpr int64_t guessedLength = 1024, guessedIterations = 8;

static Expression apply(const char *name, const Expression &left, const Expression &right) {
  return Expression::operation(name, {left, right});
}

LikelyValues::LikelyValues(hl::KernelOp kernel) {
  for (auto sample : kernel.getOps<hl::SampleOp>())
    samples[sample.getArgument()] = sample;
}

std::optional<Expression> LikelyValues::of(Value value) {
  leavesLeft = 256;
  return read(value);
}

std::optional<Expression> LikelyValues::read(Value value) {
  if (value.getType().isInteger(64) || value.getType().isInteger(1))
    return hl::sizeExpression(value, [&](Value each) { return leaf(each); });
  return leaf(value);
}

/// `load` is null for a scalar argument.
std::optional<Expression> LikelyValues::sampled(Value argument, hl::LoadOp load) {
  hl::SampleOp sample = samples.lookup(argument);
  if (!sample || sample.getSumAxis())
    return std::nullopt;
  std::optional<Expression> low = read(sample.getFirst()), high = read(sample.getSecond());
  if (!low || !high || sample.getDistribution() == hl::Distribution::Normal)
    return low;
  if (sample.getDistribution() != hl::Distribution::Offsets || !load ||
      load.getOffsets().size() != 1)
    return apply("/", apply("+", *low, *high), Expression::constant(2));

  // Offsets are taken to be evenly spaced.
  std::optional<Expression> index = read(load.getOffsets()[0]),
                            size = read(hl::sizesOf(argument)[0]);
  if (!index || !size)
    return std::nullopt;
  Expression one = Expression::constant(1), steps = apply("max", apply("-", *size, one), one);
  return apply("+", *low, apply("/", apply("*", *index, apply("-", *high, *low)), steps));
}

std::optional<Expression> LikelyValues::leaf(Value value) {
  if (--leavesLeft < 0)
    return std::nullopt;
  if (auto named = names.find(value); named != names.end())
    return Expression::size(named->second);
  Operation *op = value.getDefiningOp();
  if (!op)
    return std::nullopt;
  if (APInt integer; matchPattern(value, m_ConstantInt(&integer)))
    return Expression::constant(integer.getSExtValue());
  if (APFloat real(0.0F); matchPattern(value, m_ConstantFloat(&real)))
    return Expression::constant(
        real.isFinite() ? static_cast<int64_t>(std::clamp(real.convertToDouble(), -1e12, 1e12))
                        : 0);
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::SIToFPOp, hl::ItemOp>(op))
    return read(op->getOperand(0));
  if (isa<hl::ScalarOp>(op))
    return sampled(value, nullptr);
  if (auto load = dyn_cast<hl::LoadOp>(op))
    return sampled(load.getTensor(), load);

  // Lengths are often worked out in the 32 bits in which they were loaded.
  const char *name = hl::operatorName(op);
  if (!name || op->getNumOperands() != 2 || !value.getType().isInteger(32))
    return std::nullopt;
  std::optional<Expression> left = read(op->getOperand(0)), right = read(op->getOperand(1));
  return left && right ? std::optional(apply(name, *left, *right)) : std::nullopt;
}

Expression LikelyValues::countOf(Value count, hl::LoopOp loop) {
  if (!loop.getOps<hl::ContinueIfOp>().empty())
    return Expression::constant(guessedIterations);
  if (std::optional<Expression> known = of(count))
    return *known;
  auto division = count.getDefiningOp<arith::CeilDivSIOp>();
  std::optional<Expression> block = division ? of(division.getRhs()) : std::nullopt;
  if (!block || loop.getUntuned())
    return Expression::constant(1);
  // What is taken one at a time, such as pages or experts, is seldom as long as a row.
  bool isSingle = *block == Expression::constant(1);
  return apply("cdiv", Expression::constant(isSingle ? guessedIterations : guessedLength), *block);
}

} // namespace tilec
