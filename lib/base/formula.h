// Expressions made ready for the launch path, which looks up no names and allocates nothing.
#pragma once

#include "base/expression.h"

#include <memory_resource>
#include <span>

namespace tilec {

/// The sizes and strides of one call, in the order of `names`.
struct Values {
  static constexpr int64_t unknown = INT64_MIN;

  /// Those that are known, by name.
  Sizes sizes() const;

  std::span<const std::string> names;
  std::pmr::vector<int64_t> numbers;
  int64_t smCount = 0;
};

/// An expression whose names have been looked up. It must not outlive the expression.
class Formula {
public:
  Formula(const Expression &source, std::span<const std::string> names);

  /// Throws Error on overflow, division by zero, or a size that is not known.
  int64_t operator()(const Values &values) const {
    if (kind == Kind::AtMost || kind == Kind::Above)
      return (operands[0].term(values) <= number) == (kind == Kind::AtMost);
    return term(values);
  }

private:
  /// A launch makes dozens of comparisons with constants to pick its variant, so `AtMost` and
  /// `Above` take no call.
  enum class Kind { Constant, Size, SmCount, Select, Binary, AtMost, Above, Invalid };

  int64_t term(const Values &values) const {
    if (kind == Kind::Constant)
      return number;
    if (kind == Kind::Size && values.numbers[number] != Values::unknown)
      return values.numbers[number];
    return compute(values);
  }
  int64_t compute(const Values &values) const;

  const Expression *source;
  Kind kind = Kind::Invalid;
  /// The constant, the bound, or the index of the size or operator.
  int64_t number = 0;
  std::vector<Formula> operands;
};

std::vector<Formula> formulas(std::span<const Expression> expressions,
                              std::span<const std::string> names);

} // namespace tilec
