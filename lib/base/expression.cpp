#include "base/expression.h"

#include "base/error.h"
#include "base/formula.h"
#include "base/text.h"

#include <algorithm>
#include <array>
#include <limits>

namespace tilec {
namespace {

/// Holds any result of two 64-bit operands, so one range check finds every overflow.
using Wide = __int128;

/// The precedence of what needs no brackets: numbers, names and calls.
constexpr int atomic = 8;

struct BinaryOperator {
  std::string_view name;
  /// C++'s order, higher binding tighter; `atomic` for one that is written as a call.
  int precedence;
  bool divides;
  Wide (*apply)(Wide, Wide);
};

constexpr Wide floorDivide(Wide a, Wide b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

constexpr auto binaryOperators = std::to_array<BinaryOperator>({
    {"|", 1, false, [](Wide a, Wide b) { return a | b; }},
    {"^", 2, false, [](Wide a, Wide b) { return a ^ b; }},
    {"&", 3, false, [](Wide a, Wide b) { return a & b; }},
    {"==", 4, false, [](Wide a, Wide b) -> Wide { return a == b; }},
    {"!=", 4, false, [](Wide a, Wide b) -> Wide { return a != b; }},
    {"<", 5, false, [](Wide a, Wide b) -> Wide { return a < b; }},
    {"<=", 5, false, [](Wide a, Wide b) -> Wide { return a <= b; }},
    {">", 5, false, [](Wide a, Wide b) -> Wide { return a > b; }},
    {">=", 5, false, [](Wide a, Wide b) -> Wide { return a >= b; }},
    {"+", 6, false, [](Wide a, Wide b) { return a + b; }},
    {"-", 6, false, [](Wide a, Wide b) { return a - b; }},
    {"*", 7, false, [](Wide a, Wide b) { return a * b; }},
    {"/", 7, true, [](Wide a, Wide b) { return a / b; }},
    {"%", 7, true, [](Wide a, Wide b) { return a % b; }},
    {"floordiv", atomic, true, floorDivide},
    {"cdiv", atomic, true, [](Wide a, Wide b) { return -floorDivide(-a, b); }},
    {"min", atomic, false, [](Wide a, Wide b) { return std::min(a, b); }},
    {"max", atomic, false, [](Wide a, Wide b) { return std::max(a, b); }},
});

const BinaryOperator *findBinary(std::string_view name) {
  const auto *found = std::ranges::find(binaryOperators, name, &BinaryOperator::name);
  return found == binaryOperators.end() ? nullptr : found;
}

std::optional<int64_t> apply(const BinaryOperator &binary, int64_t left, int64_t right) {
  if (binary.divides && right == 0)
    return std::nullopt;
  const Wide result = binary.apply(left, right);
  if (result < std::numeric_limits<int64_t>::min() || result > std::numeric_limits<int64_t>::max())
    return std::nullopt;
  return static_cast<int64_t>(result);
}

int precedenceOf(const Expression &expression) {
  const bool isBinary = expression.operands.size() == 2 && findBinary(expression.name);
  return isBinary ? findBinary(expression.name)->precedence : atomic;
}

std::string operandStr(const Expression &operand, int leastPrecedence) {
  return precedenceOf(operand) < leastPrecedence ? "(" + operand.str() + ")" : operand.str();
}

} // namespace

std::optional<int64_t> applyOperator(std::string_view name, int64_t left, int64_t right) {
  const BinaryOperator *binary = findBinary(name);
  return binary ? apply(*binary, left, right) : std::nullopt;
}

bool Expression::isOperator(const std::string &name, size_t operands) {
  return (operands == 0 && name == "sm_count") || (operands == 2 && findBinary(name)) ||
         (operands == 3 && name == "select");
}

int64_t Expression::evaluate(const Sizes &sizes, int64_t smCount) const {
  std::vector<std::string> names;
  std::pmr::vector<int64_t> numbers;
  for (const auto &[size, number] : sizes) {
    names.push_back(size);
    numbers.push_back(number);
  }
  return Formula(*this, names)({names, std::move(numbers), smCount});
}

Sizes Values::sizes() const {
  Sizes known;
  for (size_t i = 0; i < names.size(); ++i)
    if (numbers[i] != unknown)
      known[names[i]] = numbers[i];
  return known;
}

Formula::Formula(const Expression &source, std::span<const std::string> names)
    : source(&source), operands(formulas(source.operands, names)) {
  if (source.kind == Expression::Kind::Constant) {
    kind = Kind::Constant;
    number = source.value;
  } else if (source.kind == Expression::Kind::Size) {
    number = std::ranges::find(names, source.name) - names.begin();
    kind = number < std::ssize(names) ? Kind::Size : Kind::Invalid;
  } else if ((source.name == "<=" || source.name == ">") && operands.size() == 2 &&
             operands[1].kind == Kind::Constant) {
    kind = source.name == ">" ? Kind::Above : Kind::AtMost;
    number = operands[1].number;
  } else if (Expression::isOperator(source.name, operands.size())) {
    kind = operands.empty() ? Kind::SmCount : operands.size() == 3 ? Kind::Select : Kind::Binary;
    number = kind == Kind::Binary ? findBinary(source.name) - binaryOperators.data() : 0;
  }
}

int64_t Formula::compute(const Values &values) const {
  if (kind == Kind::SmCount)
    return values.smCount;
  if (kind == Kind::AtMost || kind == Kind::Above)
    return (*this)(values);
  // Only the chosen side is evaluated, so a select can guard a division.
  if (kind == Kind::Select)
    return operands[operands[0](values) ? 1 : 2](values);
  if (kind != Kind::Binary)
    throw Error(source->kind == Expression::Kind::Size
                    ? "the size " + source->name + " is not known"
                    : "'" + source->name + "' is no operator of " +
                          std::to_string(operands.size()) + " operands");

  const int64_t first = operands[0](values), second = operands[1](values);
  if (const std::optional<int64_t> result = apply(binaryOperators[number], first, second))
    return *result;
  throw Error(source->str() + (second == 0 ? " divides by zero" : " overflows 64 bits") +
              describeSizes(*source, values.sizes()));
}

std::vector<Formula> formulas(std::span<const Expression> expressions,
                              std::span<const std::string> names) {
  std::vector<Formula> resolved;
  for (const Expression &expression : expressions)
    resolved.emplace_back(expression, names);
  return resolved;
}

std::string Expression::str() const {
  if (kind == Kind::Constant)
    return std::to_string(value);
  if (kind == Kind::Size)
    return name;
  const int precedence = precedenceOf(*this);
  if (precedence == atomic)
    return name + "(" + commaSeparated(operands, [](auto &each) { return each.str(); }) + ")";
  return operandStr(operands[0], precedence) + " " + name + " " +
         operandStr(operands[1], precedence + 1);
}

void Expression::collectSizes(std::set<std::string> &names) const {
  if (kind == Kind::Size)
    names.insert(name);
  for (const Expression &operand : operands)
    operand.collectSizes(names);
}

std::string bracketedExpressions(const std::vector<Expression> &expressions) {
  return "[" + commaSeparated(expressions, [](auto &each) { return each.str(); }) + "]";
}

std::string describeSizes(const Expression &expression, const Sizes &sizes) {
  std::set<std::string> names;
  expression.collectSizes(names);
  std::erase_if(names, [&](const std::string &name) { return !sizes.contains(name); });
  const auto spell = [&](auto &name) { return name + " = " + std::to_string(sizes.at(name)); };
  return names.empty() ? "" : " (" + commaSeparated(names, spell) + ")";
}

} // namespace tilec
