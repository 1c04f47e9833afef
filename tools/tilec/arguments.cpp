#include "arguments.h"

#include "runtime/text.h"

#include <algorithm>

namespace tilec::cli {

static std::optional<long double> parseScalar(const std::string &text) {
  if (text == "true" || text == "false")
    return text == "true";
  char *end;
  long double value = std::strtold(text.c_str(), &end);
  return !text.empty() && !*end ? std::optional(value) : std::nullopt;
}

Inputs::Inputs(const Options &options) : options(options) {
  for (const auto &[name, text] : options.inputs) {
    if (std::optional<long double> value = parseScalar(text))
      scalars[name] = *value;
    else
      files.emplace(name, text);
  }
}

std::map<std::string, std::vector<int64_t>> Inputs::shapes() const {
  std::map<std::string, std::vector<int64_t>> shapes;
  for (const auto &[name, file] : files)
    shapes[name] = file.shape;
  return shapes;
}

static std::vector<int64_t> shapeOf(const Parameter &parameter, const Sizes &sizes) {
  std::vector<int64_t> shape;
  shape.reserve(parameter.shape.size());
  for (const Expression &entry : parameter.shape)
    shape.push_back(entry.evaluate(sizes));
  return shape;
}

/// Whether the requirements hold, and the tensors are small enough to emulate in seconds.
static bool isQuickToCheck(const Signature &signature, const Sizes &sizes) {
  try {
    signature.checkRequirements(sizes);
    return std::ranges::all_of(signature.parameters, [&](const Parameter &parameter) {
      double elements = 1;
      for (int64_t size : shapeOf(parameter, sizes))
        elements *= size;
      return elements >= 1 && elements <= 1 << 18;
    });
  } catch (const Error &) {
    return false;
  }
}

Sizes Inputs::sizes(const Signature &signature, const Sizes &given, Missing policy) const {
  std::vector<std::string> names;
  for (const Parameter &parameter : signature.parameters)
    if (parameter.kind != Parameter::Kind::Output)
      names.push_back(parameter.name);
  for (const auto &[name, text] : options.inputs)
    if (!std::ranges::count(names, name))
      throw Error("--input " + name + ": the kernel has no such input; it has " +
                  commaSeparated(names));
  for (const std::string &name : names)
    if (policy == Missing::Refuse && !options.inputs.contains(name))
      throw Error("the kernel needs --input " + name + "=...");

  Sizes sizes = signature.inferSizes(shapes());
  for (const auto &[name, value] : given) {
    if (!std::ranges::count(signature.sizes, name, &Size::name))
      throw Error("the kernel has no size " + name + "; it has " +
                  commaSeparated(signature.sizes, [](const Size &size) { return size.name; }));
    if (sizes.emplace(name, value).first->second != value)
      throw Error("the size " + name + " is " + std::to_string(sizes[name]) + ", not " +
                  std::to_string(value));
  }
  std::vector<std::string> open;
  for (const Size &size : signature.sizes)
    if (!sizes.contains(size.name))
      open.push_back(size.name);
  if (open.empty()) {
    signature.checkRequirements(sizes);
    return sizes;
  }

  // Ragged sizes find more faults, and round ones meet more requirements.
  for (int64_t value : {200, 72, 20, 7, 3, 512, 256, 128, 64, 32, 16, 8, 4, 2, 1}) {
    for (const std::string &name : open)
      sizes[name] = value;
    if (policy == Missing::DrawAndSize && isQuickToCheck(signature, sizes))
      return sizes;
  }
  throw Error("nothing gives a value for " + commaSeparated(open) + ": add --set or --sample");
}

std::vector<Array>
Inputs::arguments(const Signature &signature, const Sizes &sizes,
                  const std::map<std::string, reference::Sample> &samples) const {
  std::mt19937_64 generator(options.seed);
  auto make = [&](const Parameter &parameter) {
    const std::string &name = parameter.name;
    if (files.contains(name))
      return files.at(name).as(parameter.dtype);
    Array array(parameter.dtype,
                scalars.contains(name) ? std::vector<int64_t>() : shapeOf(parameter, sizes));
    if (scalars.contains(name)) {
      try {
        array.set(0, scalars.at(name));
      } catch (const Error &error) {
        throw Error("--input " + name + ": " + error.what());
      }
    } else if (parameter.kind == Parameter::Kind::Output) {
      // A NaN in every float dtype, and an unlikely integer.
      for (size_t i = 0; i < array.bytes.size(); ++i)
        array.bytes[i] = std::byte((i + 1) % dtypes[array.dtype].bytes ? 0xfb : 0x7f);
    } else {
      reference::Sample usual;
      if (!dtypes[parameter.dtype].isFloat)
        usual = {true, 0, parameter.dtype == TILEC_BOOL ? 2.0 : 16.0, std::nullopt, 0};
      return Array::random(parameter.dtype, array.shape,
                           samples.contains(name) ? samples.at(name) : usual, generator);
    }
    return array;
  };
  std::vector<Array> arrays;
  arrays.reserve(signature.parameters.size());
  for (const Parameter &parameter : signature.parameters)
    arrays.push_back(make(parameter));
  return arrays;
}

} // namespace tilec::cli
