#include "runtime/manifest.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <climits>

namespace tilec {
namespace {

using Json = nlohmann::ordered_json;
/// Those that an expression may use.
using Names = std::vector<std::string>;

constexpr const char *formatName = "tilec-manifest";
/// Far deeper than any kernel's expressions, and shallow enough to recurse over.
constexpr int maxNesting = 256;

template <typename Range>
Json toJsonArray(const Range &items);

Json toJson(const Expression &expression) {
  if (expression.kind == Expression::Kind::Constant)
    return expression.value;
  if (expression.kind == Expression::Kind::Size)
    return expression.name;
  Json json = toJsonArray(expression.operands);
  json.insert(json.begin(), expression.name);
  return json;
}

Json toJson(const Size &size) {
  return {{"name", size.name}, {"value", size.value ? Json(*size.value) : Json()}};
}

Json toJson(const Parameter &parameter) {
  return {{"name", parameter.name},
          {"kind", parameterKindNames[static_cast<size_t>(parameter.kind)]},
          {"dtype", dtypes[parameter.dtype].name},
          {"shape", toJsonArray(parameter.shape)},
          {"strides", parameter.isDense() ? Json("dense")
                      : parameter.strided ? Json("any")
                                          : toJsonArray(parameter.strides)},
          {"zeroed", parameter.zeroed}};
}

Json toJson(const Scratch &scratch) {
  return {{"name", scratch.name},
          {"dtype", dtypes[scratch.dtype].name},
          {"shape", toJsonArray(scratch.shape)},
          {"zeroed", scratch.zeroed}};
}

Json toJson(const TensorMap &map) {
  return {{"tensor", map.tensor},
          {"start", toJson(map.start)},
          {"extents", toJsonArray(map.extents)},
          {"strides", toJsonArray(map.strides)},
          {"box", map.box},
          {"swizzle_bytes", map.swizzleBytes}};
}

Json toJson(const Requirement &requirement) {
  return {{"condition", toJson(requirement.condition)}, {"message", requirement.message}};
}

Json toJson(const Launch &launch) {
  return {{"entry", launch.entry},
          {"grid", toJsonArray(launch.grid)},
          {"threads", launch.threads},
          {"shared_bytes", launch.sharedBytes},
          {"registers", launch.registers},
          {"spill_bytes", launch.spillBytes},
          {"tensor_maps", toJsonArray(launch.tensorMaps)},
          {"overlaps", launch.overlaps},
          {"cluster", launch.cluster}};
}

Json toJson(const Variant &variant) {
  const Signature &signature = variant.signature;
  return {{"name", variant.name},
          {"arch", variant.arch},
          {"options", signature.options},
          {"sizes", toJsonArray(signature.sizes)},
          {"parameters", toJsonArray(signature.parameters)},
          {"requirements", toJsonArray(signature.requirements)},
          {"scratch", toJsonArray(variant.scratch)},
          {"alignment", variant.alignment},
          {"assumptions", toJsonArray(variant.assumptions)},
          {"conditions", toJsonArray(variant.conditions)},
          {"launches", toJsonArray(variant.launches)},
          {"maps_inside", variant.mapsInside},
          {"config", variant.config.empty() ? Json() : Json::parse(variant.config)},
          {"source", variant.source},
          {"checksums", variant.checksums}};
}

template <typename Range>
Json toJsonArray(const Range &items) {
  Json json = Json::array();
  for (const auto &item : items)
    json.push_back(toJson(item));
  return json;
}

/// A value in a manifest, with the path to it for messages: "variants[0].alignment".
struct Field {
  void expect(bool condition, const std::string &what) const {
    if (!condition)
      throw Error(path + " must be " + what);
  }

  Field operator[](const std::string &key) const {
    const std::string inner = path.empty() ? key : path + "." + key;
    if (!json.contains(key))
      throw Error(inner + " is missing");
    return {json[key], inner};
  }

  std::vector<Field> items() const {
    expect(json.is_array(), "a list");
    std::vector<Field> fields;
    for (const Json &item : json)
      fields.push_back({item, path + "[" + std::to_string(fields.size()) + "]"});
    return fields;
  }

  std::string text() const {
    expect(json.is_string(), "a string");
    return json.get<std::string>();
  }

  bool boolean() const {
    expect(json.is_boolean(), "true or false");
    return json.get<bool>();
  }

  /// A boolean that is false if it is absent.
  bool flag(const std::string &key) const { return json.contains(key) && (*this)[key].boolean(); }

  std::map<std::string, std::string> texts() const {
    expect(json.is_object(), "an object");
    std::map<std::string, std::string> found;
    for (const auto &item : json.items())
      found[item.key()] = (*this)[item.key()].text();
    return found;
  }

  int64_t integer(int64_t least, int64_t most) const {
    const bool fits =
        json.is_number_unsigned() ? json.get<uint64_t>() <= INT64_MAX : json.is_number_integer();
    expect(fits && json.get<int64_t>() >= least && json.get<int64_t>() <= most,
           "an integer from " + std::to_string(least) + " to " + std::to_string(most));
    return json.get<int64_t>();
  }

  const Json &json;
  std::string path;
};

/// Names are joined into file names, which must stay in the folder.
bool isFileNamePart(const std::string &name) {
  return !name.empty() && name.find('/') == std::string::npos &&
         name.find('\0') == std::string::npos;
}

std::string readFileNamePart(const Field &field) {
  field.expect(isFileNamePart(field.text()), "part of a file name, with no '/'");
  return field.text();
}

Expression readExpression(const Field &field, const Names &names) {
  if (field.json.is_string()) {
    field.expect(std::ranges::count(names, field.text()) == 1, "one of the variant's sizes");
    return Expression::size(field.text());
  }
  if (!field.json.is_array())
    return Expression::constant(field.integer(INT64_MIN, INT64_MAX));
  const std::vector<Field> items = field.items();
  field.expect(!items.empty() && Expression::isOperator(items[0].text(), items.size() - 1),
               "a known operator and its operands");
  Expression operation = Expression::operation(items[0].text(), {});
  for (size_t i = 1; i < items.size(); ++i)
    operation.operands.push_back(readExpression(items[i], names));
  return operation;
}

std::vector<Expression> readExpressions(const Field &field, const Names &names) {
  std::vector<Expression> expressions;
  for (const Field &item : field.items())
    expressions.push_back(readExpression(item, names));
  return expressions;
}

DType readDType(const Field &field) {
  const std::optional<DType> dtype = parseDType(field.text());
  field.expect(dtype.has_value(),
               "one of " + commaSeparated(dtypes, [](auto &info) { return info.name; }));
  return *dtype;
}

Parameter readParameter(const Field &field, const Names &names) {
  const auto *kind = std::ranges::find(parameterKindNames, field["kind"].text());
  field["kind"].expect(kind != parameterKindNames.end(),
                       "one of " + commaSeparated(parameterKindNames));
  Parameter parameter{field["name"].text(),
                      static_cast<Parameter::Kind>(kind - parameterKindNames.begin()),
                      readDType(field["dtype"]), readExpressions(field["shape"], names)};
  field["shape"].expect(parameter.kind != Parameter::Kind::Scalar || parameter.shape.empty(),
                        "empty for a scalar");
  parameter.zeroed = field["zeroed"].boolean();
  field["zeroed"].expect(!parameter.zeroed || parameter.kind == Parameter::Kind::Output,
                         "false for anything but an output");
  const Field strides = field["strides"];
  parameter.strided = strides.json == "any";
  if (!parameter.strided && strides.json != "dense") {
    strides.expect(strides.json.is_array() && strides.json.size() == parameter.shape.size(),
                   R"("dense", "any", or a list as long as the shape)");
    parameter.strides = readExpressions(strides, names);
  }
  return parameter;
}

Signature readSignature(const Field &variant) {
  Signature signature;
  signature.options = variant["options"].texts();
  for (const Field &size : variant["sizes"].items()) {
    signature.sizes.push_back({size["name"].text(), std::nullopt});
    if (!size["value"].json.is_null())
      signature.sizes.back().value = size["value"].integer(0, maxSize);
  }
  const Names sizes = signature.valueNames();
  for (const Field &parameter : variant["parameters"].items())
    signature.parameters.push_back(readParameter(parameter, sizes));
  for (const Field &requirement : variant["requirements"].items())
    signature.requirements.push_back(
        {readExpression(requirement["condition"], sizes), requirement["message"].text()});
  return signature;
}

TensorMap readTensorMap(const Field &field, const Variant &variant, const Names &names) {
  TensorMap map{field["tensor"].text(),
                readExpressions(field["extents"], names),
                readExpressions(field["strides"], names),
                {},
                static_cast<int>(field["swizzle_bytes"].integer(0, 128))};
  const std::vector<Parameter> &parameters = variant.signature.parameters;
  const auto parameter = std::ranges::find(parameters, map.tensor, &Parameter::name);
  field["tensor"].expect(parameter == parameters.end()
                             ? std::ranges::count(variant.scratch, map.tensor, &Scratch::name) > 0
                             : parameter->kind != Parameter::Kind::Scalar,
                         "one of the variant's tensors");
  for (const Field &extent : field["box"].items())
    map.box.push_back(static_cast<int>(extent.integer(1, 256)));
  const size_t rank = map.extents.size();
  field["extents"].expect(rank >= 1 && rank <= TensorMap::maxRank, "a list of one to five");
  field["strides"].expect(map.strides.size() == rank, "as long as the extents");
  field["box"].expect(map.box.size() == rank, "as long as the extents");
  field["swizzle_bytes"].expect(map.swizzleBytes % 32 == 0 && map.swizzleBytes != 96,
                                "0, 32, 64 or 128");
  map.start = readExpression(field["start"], names);
  return map;
}

Launch readLaunch(const Field &field, const Variant &variant, const Names &names) {
  const std::vector<Expression> grid = readExpressions(field["grid"], names);
  field["grid"].expect(grid.size() == 3, "a list of three");
  Launch launch{field["entry"].text(),
                {grid[0], grid[1], grid[2]},
                static_cast<int>(field["threads"].integer(1, 1024)),
                static_cast<int>(field["shared_bytes"].integer(0, INT_MAX)),
                static_cast<int>(field["registers"].integer(0, INT_MAX)),
                static_cast<int>(field["spill_bytes"].integer(0, INT_MAX))};
  for (const Field &map : field["tensor_maps"].items())
    launch.tensorMaps.push_back(readTensorMap(map, variant, names));
  launch.overlaps = field.flag("overlaps");
  if (field.json.contains("cluster"))
    launch.cluster = static_cast<int>(field["cluster"].integer(1, 8));
  return launch;
}

Variant readVariant(const Field &field) {
  Variant variant;
  variant.name = readFileNamePart(field["name"]);
  variant.arch = readFileNamePart(field["arch"]);
  variant.signature = readSignature(field);
  const Names names = variant.signature.valueNames();
  for (const Field &scratch : field["scratch"].items())
    variant.scratch.push_back({scratch["name"].text(), readDType(scratch["dtype"]),
                               readExpressions(scratch["shape"], names),
                               scratch["zeroed"].boolean()});
  variant.checksums = field["checksums"].texts();
  variant.mapsInside = field.flag("maps_inside");
  variant.alignment = static_cast<int>(field["alignment"].integer(1, INT_MAX));
  field["alignment"].expect(std::has_single_bit<unsigned>(variant.alignment), "a power of two");
  variant.assumptions = readExpressions(field["assumptions"], names);
  if (field.json.contains("conditions"))
    variant.conditions = readExpressions(field["conditions"], names);
  for (const Field &launch : field["launches"].items())
    variant.launches.push_back(readLaunch(launch, variant, names));
  if (!field["config"].json.is_null())
    variant.config = field["config"].json.dump();
  variant.source = field["source"].text();
  return variant;
}

Json parseJson(const std::string &text) {
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t, Json &) {
      if (depth > maxNesting)
        throw Error("it is nested too deeply");
      return true;
    });
  } catch (const Json::exception &error) {
    const std::string message = error.what();
    throw Error("it is not valid JSON: " + message.substr(message.find("] ") + 2));
  }
}

} // namespace

std::string Manifest::json() const {
  const Json json{{"format", formatName},
                  {"version", version},
                  {"kernel", kernel},
                  {"variants", toJsonArray(variants)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Manifest Manifest::read(const std::filesystem::path &file) { return parse(readFile(file), file); }

Manifest Manifest::parse(const std::string &text, const std::string &file) {
  try {
    const Json json = parseJson(text);
    const Field root{json, ""};
    if (!json.contains("format") || json["format"] != formatName)
      throw Error("it is not a tilec manifest");
    if (const int64_t found = root["version"].integer(1, INT_MAX);
        found < oldestVersion || found > version)
      throw Error(std::string("it is from ") + (found > version ? "a newer" : "an older") +
                  " tilec: its version is " + std::to_string(found) +
                  ", and this one reads versions " + std::to_string(oldestVersion) + " to " +
                  std::to_string(version));
    Manifest manifest{readFileNamePart(root["kernel"]), {}};
    for (const Field &variant : root["variants"].items())
      manifest.variants.push_back(readVariant(variant));
    return manifest;
  } catch (const Error &error) {
    throw Error("cannot load " + file + ": " + error.what());
  }
}

Manifest Manifest::find(const std::filesystem::path &folder, const std::string &name) {
  if (!name.empty()) {
    if (!isFileNamePart(name))
      throw Error("'" + name + "' is not a kernel's name");
    return read(folder / (name + ".json"));
  }

  // Kernels are told by their code, since other JSON files, such as configs, may lie beside them.
  std::set<std::string> kernels;
  std::error_code error;
  for (const auto &entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string file = entry.path().filename();
    const std::string kernel = file.substr(0, file.find('.'));
    if ((file.ends_with(".cubin") || file.ends_with(".ptx")) &&
        std::filesystem::exists(folder / (kernel + ".json")))
      kernels.insert(kernel);
  }
  if (error)
    throw Error("cannot read " + folder.string() + ": " + error.message());
  if (kernels.empty())
    throw Error(folder.string() + " holds no compiled kernel");
  if (kernels.size() > 1)
    throw Error(folder.string() + " holds several kernels; name one of " + commaSeparated(kernels));
  return read(folder / (*kernels.begin() + ".json"));
}

} // namespace tilec
