#include "mma/engine.h"

namespace tilec {

MmaFormat MmaEngine::operandFormat(std::string_view dtype) const {
  constexpr std::pair<std::string_view, MmaFormat> formats[] = {
      {"f16", MmaFormat::f16()},   {"bf16", MmaFormat::bf16()},  {"e4m3", MmaFormat::e4m3()},
      {"e5m2", MmaFormat::e5m2()}, {"e8m0", MmaFormat::ue8m0()}, {"i8", MmaFormat::s8()},
      {"u8", MmaFormat::u8()},     {"i32", MmaFormat::s32()},    {"f64", MmaFormat::f64()}};
  for (auto [name, format] : formats)
    if (name == dtype)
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
