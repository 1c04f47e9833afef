#include "runtime/expression.h"

#include "runtime/error.h"
#include "runtime/text.h"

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

int precedenceOf(const Expression &expression) {
  const bool isBinary = expression.operands.size() == 2 && findBinary(expression.name);
  return isBinary ? findBinary(expression.name)->precedence : atomic;
}

std::string operandStr(const Expression &operand, int leastPrecedence) {
  return precedenceOf(operand) < leastPrecedence ? "(" + operand.str() + ")" : operand.str();
}

} // namespace

bool Expression::isOperator(const std::string &name, size_t operands) {
  return (operands == 0 && name == "sm_count") || (operands == 2 && findBinary(name)) ||
         (operands == 3 && name == "select");
}

int64_t Expression::evaluate(const Sizes &sizes, int64_t smCount) const {
  if (kind == Kind::Constant)
    return value;
  if (kind == Kind::Size) {
    const auto found = sizes.find(name);
    if (found == sizes.end())
      throw Error("the size " + name + " is not known");
    return found->second;
  }
  if (!isOperator(name, operands.size()))
    throw Error("'" + name + "' is no operator of " + std::to_string(operands.size()) +
                " operands");
  if (name == "sm_count")
    return smCount;
  const int64_t first = operands[0].evaluate(sizes, smCount);
  // Only the chosen side is evaluated, so a select can guard a division.
  if (name == "select")
    return operands[first ? 1 : 2].evaluate(sizes, smCount);

  const int64_t second = operands[1].evaluate(sizes, smCount);
  const BinaryOperator &binary = *findBinary(name);
  if (binary.divides && second == 0)
    throw Error(str() + " divides by zero" + describeSizes(*this, sizes));
  const Wide result = binary.apply(first, second);
  if (result < std::numeric_limits<int64_t>::min() || result > std::numeric_limits<int64_t>::max())
    throw Error(str() + " overflows 64 bits" + describeSizes(*this, sizes));
  return static_cast<int64_t>(result);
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

std::string describeSizes(const Expression &expression, const Sizes &sizes) {
  std::set<std::string> names;
  expression.collectSizes(names);
  std::erase_if(names, [&](const std::string &name) { return !sizes.contains(name); });
  const auto spell = [&](auto &name) { return name + " = " + std::to_string(sizes.at(name)); };
  return names.empty() ? "" : " (" + commaSeparated(names, spell) + ")";
}

} // namespace tilec
