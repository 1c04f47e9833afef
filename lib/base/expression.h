#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tilec {

using Sizes = std::map<std::string, int64_t>;

/// Integer arithmetic on a kernel's sizes, which the host works out at each launch: shapes,
/// requirements and grids. In JSON it is a number, a size's name, or `[operator, operands...]`.
///
/// The operators are + - * / % (truncating), floordiv, cdiv, min, max, == != < <= > >= (giving 0
/// or 1), & | ^, select (three operands) and sm_count (none).
struct Expression {
  enum class Kind { Constant, Size, Operation };

  static Expression constant(int64_t value) { return {Kind::Constant, value, "", {}}; }
  static Expression size(std::string name) { return {Kind::Size, 0, std::move(name), {}}; }
  static Expression operation(std::string name, std::vector<Expression> operands) {
    return {Kind::Operation, 0, std::move(name), std::move(operands)};
  }

  /// Throws Error on overflow, division by zero, or a size that `sizes` lacks.
  int64_t evaluate(const Sizes &sizes, int64_t smCount = 0) const;
  /// As a user would write it: "cdiv(T, 64)", "H % G == 0".
  std::string str() const;
  /// Adds the name of each size that it reads.
  void collectSizes(std::set<std::string> &names) const;
  /// Whether there is an operator `name` that takes so many operands.
  static bool isOperator(const std::string &name, size_t operands);
  bool operator==(const Expression &) const = default;

  Kind kind = Kind::Constant;
  int64_t value = 0;
  std::string name;
  std::vector<Expression> operands;
};

/// Absent unless `name` is an operator of two operands, whose result exists and fits.
std::optional<int64_t> applyOperator(std::string_view name, int64_t left, int64_t right);

/// "[B, cdiv(T, 64), 128]".
std::string bracketedExpressions(const std::vector<Expression> &expressions);

/// " (H = 100, G = 64)": the values of the sizes that `expression` reads, to end a message with.
/// Empty if it reads none.
std::string describeSizes(const Expression &expression, const Sizes &sizes);

} // namespace tilec
