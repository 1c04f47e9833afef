#include "base/signature.h"

#include "base/binder.h"
#include "base/error.h"

#include <algorithm>

namespace tilec {

std::string Parameter::shapeStr() const { return bracketedExpressions(shape); }

std::string Requirement::complaint(const Sizes &sizes) const {
  return (message.empty() ? "the kernel requires " + condition.str() : message) +
         describeSizes(condition, sizes);
}

std::vector<std::string> Signature::valueNames() const {
  std::vector<std::string> names;
  std::ranges::transform(sizes, std::back_inserter(names), &Size::name);
  for (const Parameter &parameter : parameters)
    for (size_t axis = 0; parameter.strided && axis < parameter.shape.size(); ++axis)
      names.push_back(parameter.strideName(axis));
  for (const Parameter &parameter : parameters)
    if (parameter.isCount())
      names.push_back(Parameter::valueName(parameter.name));
  return names;
}

Sizes Signature::inferSizes(const std::map<std::string, std::vector<int64_t>> &shapes) const {
  std::vector<tilec_argument> arguments;
  for (const Parameter &parameter : parameters) {
    arguments.push_back({nullptr, parameter.dtype, Binder::absent, nullptr, nullptr});
    if (const auto given = shapes.find(parameter.name); given != shapes.end()) {
      arguments.back().rank = static_cast<int32_t>(given->second.size());
      arguments.back().shape = given->second.data();
    }
  }
  const Binder binder(*this);
  Values values = binder.start();
  if (std::string why; !binder.reveal(arguments, values, &why))
    throw Error(why);
  return values.sizes();
}

bool Signature::reveals(const std::string &size) const {
  return Binder(*this).reveals(std::ranges::find(sizes, size, &Size::name) - sizes.begin());
}

void Signature::checkRequirements(const Sizes &sizes) const {
  for (const Requirement &requirement : requirements)
    if (!requirement.condition.evaluate(sizes))
      throw Error(requirement.complaint(sizes));
}

Sizes Signature::bind(std::span<const tilec_argument> arguments) const {
  const Binder binder(*this);
  Values values = binder.start();
  std::vector<std::span<std::byte>> memory(arguments.size());
  if (std::string why;
      !binder.bind(arguments, values, &why) || !binder.place(arguments, 1, memory, &why))
    throw Error(why);
  return values.sizes();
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
