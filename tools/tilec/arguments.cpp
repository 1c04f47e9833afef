#include "arguments.h"

#include "base/text.h"

#include <algorithm>
#include <unordered_map>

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

static std::vector<int64_t> evaluated(const std::vector<Expression> &entries, const Sizes &sizes) {
  std::vector<int64_t> values;
  values.reserve(entries.size());
  for (const Expression &entry : entries)
    values.push_back(entry.evaluate(sizes));
  return values;
}

/// Whether the requirements hold, and the tensors are small enough to emulate in seconds.
static bool isQuickToCheck(const Signature &signature, const Sizes &sizes) {
  try {
    signature.checkRequirements(sizes);
    return std::ranges::all_of(signature.parameters, [&](const Parameter &parameter) {
      double elements = 1;
      for (int64_t size : evaluated(parameter.shape, sizes))
        elements *= size;
      return elements >= 1 && elements <= 1 << 18;
    });
  } catch (const Error &) {
    return false;
  }
}

/// Lowers the `open` sizes, which are equal, to different values where the kernel allows. Only then
/// does one that stands in another's place show.
static Sizes madeDistinct(const Signature &signature, Sizes sizes,
                          const std::vector<std::string> &open) {
  int64_t first = sizes[open.front()], step = first >= 200 ? 16 : first >= 64 ? 8 : 1;
  for (const std::string &name : std::span(open).subspan(1)) {
    Sizes tried = sizes;
    for (int64_t value = first - step; value > 1; value -= step) {
      tried[name] = value;
      auto isTaken = [&](const std::string &other) { return sizes[other] == value; };
      if (std::ranges::none_of(open, isTaken) && isQuickToCheck(signature, tried)) {
        sizes = tried;
        break;
      }
    }
  }
  return sizes;
}

void requireSizes(const Signature &signature, const Sizes &given) {
  for (const auto &[name, value] : given)
    if (!std::ranges::count(signature.sizes, name, &Size::name))
      throw Error("the kernel has no size " + name + "; it has " +
                  commaSeparated(signature.sizes, [](const Size &size) { return size.name; }));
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
  requireSizes(signature, given);
  for (const auto &[name, value] : given) {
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
      return madeDistinct(signature, sizes, open);
  }
  throw Error("nothing gives a value for " + commaSeparated(open) + ": add --set or --sample");
}

static Array draw(const Parameter &parameter, const std::vector<int64_t> &shape,
                  const reference::Sample &sample, std::mt19937_64 &generator) {
  Array array = Array::random(parameter.dtype, shape, sample, generator);
  auto low = static_cast<int64_t>(sample.first), high = static_cast<int64_t>(sample.second);
  if (sample.sorted && array.size() > 0) {
    std::vector<long double> values(array.size());
    for (int64_t i = 0; i < array.size(); ++i)
      values[i] = array.at(i);
    values.back() = sample.second;
    values.front() = sample.first;
    std::ranges::sort(values);
    for (int64_t i = 0; i < array.size(); ++i)
      array.set(i, values[i]);
  }
  if (sample.distinct) {
    if (array.size() > high - low)
      throw Error("'" + parameter.name + "' cannot hold " + std::to_string(array.size()) +
                  " distinct integers from " + std::to_string(low) + " up to " +
                  std::to_string(high) + ": choose other sizes with --sample");
    // The start of a shuffle, keeping only the entries that have moved.
    std::unordered_map<int64_t, int64_t> moved;
    auto entry = [&](int64_t at) -> int64_t & { return moved.try_emplace(at, at).first->second; };
    for (int64_t i = 0; i < array.size(); ++i) {
      std::swap(entry(low + i),
                entry(std::uniform_int_distribution<int64_t>(low + i, high - 1)(generator)));
      array.set(i, entry(low + i));
    }
  }
  return array;
}

std::vector<Array>
Inputs::arguments(const Signature &signature, const Sizes &sizes,
                  const std::map<std::string, reference::Sample> &samples) const {
  std::mt19937_64 generator(options.seed);
  auto make = [&](const Parameter &parameter) {
    const std::string &name = parameter.name;
    if (files.contains(name))
      return files.at(name).as(parameter.dtype);
    Array array(parameter.dtype, scalars.contains(name) ? std::vector<int64_t>()
                                                        : evaluated(parameter.shape, sizes));
    if (scalars.contains(name)) {
      try {
        array.set(0, scalars.at(name));
      } catch (const Error &error) {
        throw Error("--input " + name + ": " + error.what());
      }
    } else if (parameter.kind == Parameter::Kind::Output) {
      // A NaN in every float dtype, and an unlikely integer.
      int last = array.dtype == TILEC_E8M0 ? 0xff : 0x7f;
      for (size_t i = 0; i < array.bytes.size(); ++i)
        array.bytes[i] = std::byte((i + 1) % dtypes[array.dtype].bytes ? 0xfb : last);
    } else {
      reference::Sample usual;
      if (!dtypes[parameter.dtype].isFloat)
        usual = {true, 0, parameter.dtype == TILEC_BOOL ? 2.0 : 16.0, std::nullopt, 0};
      if (parameter.dtype == TILEC_E8M0)
        usual = {true, 0.25, 4, std::nullopt, 0};
      return draw(parameter, array.shape, samples.contains(name) ? samples.at(name) : usual,
                  generator);
    }
    return array;
  };
  std::vector<Array> arrays;
  arrays.reserve(signature.parameters.size());
  for (const Parameter &parameter : signature.parameters) {
    Array &array = arrays.emplace_back(make(parameter));
    if (!parameter.strides.empty())
      array = array.withStrides(evaluated(parameter.strides, sizes));
  }
  return arrays;
}

} // namespace tilec::cli
