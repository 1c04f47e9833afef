#include "mma/engine.h"

namespace tilec {

MmaFormat MmaEngine::operandFormat(std::string_view dtype) const {
  for (MmaFormat format :
       {MmaFormat::f16(), MmaFormat::bf16(), MmaFormat::e4m3(), MmaFormat::e5m2()})
    if (format.name == dtype)
      return format;
  return MmaFormat::f32();
}

/// A thread holds the rows of the left operand that it holds of the accumulator.
layout::Layout MmaEngine::lhs(const MmaShape &shape, const Layout &acc) const {
  Layout operand{shape.batch * shape.m * shape.k, acc.threads};
  for (uint32_t &distance : operand.threads)
    distance = distance / shape.n * shape.k;
  return operand;
}

/// A thread holds the columns of the right operand that it holds of the accumulator.
layout::Layout MmaEngine::rhs(const MmaShape &shape, const Layout &acc) const {
  Layout operand{shape.batch * shape.k * shape.n, acc.threads};
  for (uint32_t &distance : operand.threads)
    distance = distance / (shape.m * shape.n) * shape.k * shape.n + distance % shape.n;
  return operand;
}

} // namespace tilec
