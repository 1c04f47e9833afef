#include "runtime/signature.h"

#include "runtime/error.h"
#include "runtime/text.h"

#include <algorithm>

namespace tilec {
namespace {

[[noreturn]] void reject(const Parameter &parameter, const std::string &fault) {
  throw Error("argument '" + parameter.name + "' " + fault);
}

[[noreturn]] void rejectShape(const Parameter &parameter, std::span<const int64_t> shape,
                              const std::string &expected) {
  reject(parameter, "has shape " + bracketed(shape) + ", expected " + expected);
}

std::span<const int64_t> shapeOf(const tilec_argument &argument) {
  return {argument.shape, static_cast<size_t>(argument.rank)};
}

bool isEmpty(const tilec_argument &argument) {
  return std::ranges::count(shapeOf(argument), 0) > 0;
}

/// A shape entry of the form `size + offset`.
struct OffsetSize {
  std::string name;
  __int128 offset;
};

std::optional<OffsetSize> matchOffsetSize(const Expression &entry) {
  using Kind = Expression::Kind;
  if (entry.kind == Kind::Size)
    return OffsetSize{entry.name, 0};
  if (entry.operands.size() != 2 || (entry.name != "+" && entry.name != "-"))
    return std::nullopt;
  const Expression &left = entry.operands[0];
  const Expression &right = entry.operands[1];
  if (left.kind == Kind::Size && right.kind == Kind::Constant)
    return OffsetSize{left.name, __int128{right.value} * (entry.name == "+" ? 1 : -1)};
  if (left.kind == Kind::Constant && right.kind == Kind::Size && entry.name == "+")
    return OffsetSize{right.name, left.value};
  return std::nullopt;
}

void checkDescription(const Parameter &parameter, const tilec_argument &argument) {
  if (argument.dtype != parameter.dtype) {
    const auto code = static_cast<uint32_t>(argument.dtype);
    const std::string found =
        code < dtypes.size() ? std::string(dtypes[code].name) : std::to_string(code);
    reject(parameter,
           "has dtype " + found + ", expected " + std::string(dtypes[parameter.dtype].name));
  }
  if (argument.rank != std::ssize(parameter.shape))
    reject(parameter, "has rank " + std::to_string(argument.rank) + ", expected rank " +
                          std::to_string(parameter.shape.size()) + ": " + parameter.shapeStr());
  if (argument.rank > 0 && !argument.shape)
    reject(parameter, "has a null shape");
}

void checkShape(const Parameter &parameter, const tilec_argument &argument, const Sizes &sizes) {
  std::vector<int64_t> expected;
  expected.reserve(parameter.shape.size());
  for (const Expression &entry : parameter.shape)
    expected.push_back(entry.evaluate(sizes));
  if (std::ranges::equal(shapeOf(argument), expected))
    return;
  const std::string symbolic = parameter.shapeStr();
  const std::string numeric = bracketed(expected);
  rejectShape(parameter, shapeOf(argument),
              symbolic == numeric ? numeric : symbolic + " = " + numeric);
}

void checkMemory(const Parameter &parameter, const tilec_argument &argument) {
  if (bytesOf(argument).empty())
    return;
  if (!argument.data)
    reject(parameter, "has null data");
  if (parameter.kind != Parameter::Kind::Scalar)
    if (const auto fault = misalignment(parameter, argument, dtypes[parameter.dtype].bytes))
      throw Error(*fault);
  if (!argument.strides)
    return;
  int64_t dense = 1;
  for (int axis = argument.rank - 1; axis >= 0; --axis) {
    if (argument.shape[axis] != 1 && argument.strides[axis] != dense)
      reject(parameter, "has stride " + std::to_string(argument.strides[axis]) + " in dimension " +
                            std::to_string(axis) + ", expected " + std::to_string(dense) +
                            ": it must be dense and row-major");
    dense *= argument.shape[axis];
  }
}

bool overlap(const tilec_argument &first, const tilec_argument &second) {
  const auto a = reinterpret_cast<uintptr_t>(first.data);
  const auto b = reinterpret_cast<uintptr_t>(second.data);
  return std::max(a, b) < std::min(a + bytesOf(first).size(), b + bytesOf(second).size());
}

} // namespace

std::string Parameter::shapeStr() const {
  return "[" + commaSeparated(shape, [](const Expression &entry) { return entry.str(); }) + "]";
}

std::span<std::byte> bytesOf(const tilec_argument &argument) {
  if (isEmpty(argument))
    return {};
  int64_t size = dtypes[argument.dtype].bytes;
  for (const int64_t extent : shapeOf(argument))
    if (__builtin_mul_overflow(size, extent, &size))
      throw Error("a tensor of shape " + bracketed(shapeOf(argument)) + " is too large to address");
  return {static_cast<std::byte *>(argument.data), static_cast<size_t>(size)};
}

std::optional<std::string> misalignment(const Parameter &parameter, const tilec_argument &argument,
                                        int alignment) {
  const uintptr_t excess = reinterpret_cast<uintptr_t>(argument.data) % alignment;
  if (excess == 0 || isEmpty(argument))
    return std::nullopt;
  return "argument '" + parameter.name + "' is aligned to " + std::to_string(excess & -excess) +
         " bytes, expected " + std::to_string(alignment);
}

Sizes Signature::inferSizes(const std::map<std::string, std::vector<int64_t>> &shapes) const {
  Sizes known;
  std::map<std::string, const Parameter *> revealedBy;
  for (const Size &size : sizes)
    if (size.value)
      known[size.name] = *size.value;

  for (const Parameter &parameter : parameters) {
    const auto given = shapes.find(parameter.name);
    if (given == shapes.end())
      continue;
    const std::vector<int64_t> &shape = given->second;
    if (shape.size() != parameter.shape.size())
      rejectShape(parameter, shape,
                  "rank " + std::to_string(parameter.shape.size()) + ": " + parameter.shapeStr());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] < 0)
        rejectShape(parameter, shape, "no negative extent");
      const std::optional<OffsetSize> entry = matchOffsetSize(parameter.shape[axis]);
      if (!entry)
        continue;
      const __int128 value = shape[axis] - entry->offset;
      const auto [size, isNew] = known.emplace(entry->name, static_cast<int64_t>(value));
      if (isNew && (value < 0 || value > maxSize))
        rejectShape(parameter, shape,
                    parameter.shapeStr() + " with " + entry->name + " between 0 and " +
                        std::to_string(maxSize));
      if (isNew)
        revealedBy[entry->name] = &parameter;
      if (size->second == value)
        continue;
      const Parameter *source = revealedBy[entry->name];
      rejectShape(parameter, shape,
                  parameter.shapeStr() + " with " + entry->name + " = " +
                      std::to_string(size->second) +
                      (source ? ", as in '" + source->name + "'" : ", as compiled"));
    }
  }
  return known;
}

bool Signature::reveals(const std::string &size) const {
  for (const Parameter &parameter : parameters)
    for (const Expression &entry : parameter.shape)
      if (const std::optional<OffsetSize> match = matchOffsetSize(entry);
          match && match->name == size)
        return true;
  return false;
}

void Signature::checkRequirements(const Sizes &sizes) const {
  for (const auto &[condition, message] : requirements)
    if (!condition.evaluate(sizes))
      throw Error((message.empty() ? "the kernel requires " + condition.str() : message) +
                  describeSizes(condition, sizes));
}

Sizes Signature::bind(std::span<const tilec_argument> arguments) const {
  if (arguments.size() != parameters.size())
    throw Error("got " + std::to_string(arguments.size()) + " arguments, expected " +
                std::to_string(parameters.size()) + ": " +
                commaSeparated(parameters, [](const Parameter &each) { return each.name; }));

  std::map<std::string, std::vector<int64_t>> shapes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    checkDescription(parameters[i], arguments[i]);
    const std::span<const int64_t> shape = shapeOf(arguments[i]);
    shapes[parameters[i].name].assign(shape.begin(), shape.end());
  }
  Sizes bound = inferSizes(shapes);
  for (const Size &size : sizes)
    if (!bound.contains(size.name))
      throw Error("no argument's shape reveals the size " + size.name + "; fix it with --set " +
                  size.name + "=...");
  // Before the shapes: "H must be a multiple of G" says more than a mismatch with H / G.
  checkRequirements(bound);

  for (size_t i = 0; i < arguments.size(); ++i) {
    checkShape(parameters[i], arguments[i], bound);
    checkMemory(parameters[i], arguments[i]);
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    for (size_t other = 0; parameters[i].isWritten() && other < arguments.size(); ++other)
      if (other != i && parameters[other].kind != Parameter::Kind::Scalar &&
          overlap(arguments[i], arguments[other]))
        reject(parameters[i], "is written, so it may not overlap '" + parameters[other].name + "'");
  return bound;
}

int Signature::countMismatches(std::span<const tilec_argument> arguments) const {
  const auto fixedExtent = [&](const Expression &entry) -> std::optional<int64_t> {
    if (entry.kind == Expression::Kind::Constant)
      return entry.value;
    const auto size = std::ranges::find(sizes, entry.name, &Size::name);
    return entry.kind == Expression::Kind::Size && size != sizes.end() ? size->value : std::nullopt;
  };
  int count = 0;
  for (size_t i = 0; i < std::min(arguments.size(), parameters.size()); ++i) {
    const tilec_argument &argument = arguments[i];
    const std::vector<Expression> &shape = parameters[i].shape;
    const bool rankFits = argument.rank == std::ssize(shape);
    count += (argument.dtype != parameters[i].dtype) + !rankFits;
    for (size_t axis = 0; rankFits && argument.shape && axis < shape.size(); ++axis)
      count += fixedExtent(shape[axis]).value_or(argument.shape[axis]) != argument.shape[axis];
  }
  return count;
}

} // namespace tilec
