#include "config/config.h"

#include "base/error.h"
#include "base/signature.h"
#include "base/text.h"
#include "config/json.h"

#include <bit>
#include <functional>

namespace tilec {

using nlohmann::json;

namespace {

/// Thrown with what a value should have been; the caller knows the key.
struct Illegal {
  json value;
  std::string legal;
};

struct Key {
  std::string name;
  std::function<void(Config &, const json &)> read;
  /// Null for a key that is never written.
  std::function<json(const Config &)> write;
};

} // namespace

static auto integer(int64_t least, int64_t most, bool powerOfTwo = false) {
  return [=](const json &value) -> int64_t {
    double number = value.is_number() ? value.get<double>() : -1;
    if (number < least || number > most || number != static_cast<int64_t>(number) ||
        (powerOfTwo && !std::has_single_bit(static_cast<uint64_t>(number))))
      throw Illegal{value, std::string(powerOfTwo ? "a power of two" : "an integer") + " from " +
                               std::to_string(least) + " to " + std::to_string(most)};
    return static_cast<int64_t>(number);
  };
}

static auto oneOf(const std::vector<std::string> &choices) {
  return [=](const json &value) -> std::string {
    if (!value.is_string() || !std::ranges::count(choices, value.get<std::string>()))
      throw Illegal{value,
                    "one of " + commaSeparated(choices, [](auto &c) { return '"' + c + '"'; })};
    return value;
  };
}

/// In a list, null stands for the entry's default.
template <typename Read>
static auto orDefault(const Read &read) {
  return [=](const json &value) { return value.is_null() ? decltype(read(value)){} : read(value); };
}

template <typename Read>
static auto listOf(const Read &read) {
  return [=](const json &value) {
    if (!value.is_array())
      throw Illegal{value, "a list"};
    std::vector<decltype(read(value))> list;
    for (const json &entry : value)
      list.push_back(read(entry));
    return list;
  };
}

template <typename Read>
static auto objectOf(const Read &read) {
  return [=](const json &value) {
    if (!value.is_object())
      throw Illegal{value, "an object"};
    std::map<std::string, decltype(read(value))> entries;
    for (const auto &[name, entry] : value.items())
      if (!entry.is_null())
        entries[name] = read(entry);
    return entries;
  };
}

static int64_t anyInteger(const json &value) {
  if (!value.is_number_integer())
    throw Illegal{value, "an integer"};
  return value;
}

static std::vector<int64_t> permutation(const json &value) {
  std::vector<int64_t> order = listOf(integer(0, 63))(value), sorted = order;
  std::ranges::sort(sorted);
  for (size_t i = 0; i < sorted.size(); ++i)
    if (sorted[i] != static_cast<int64_t>(i))
      throw Illegal{value, "a permutation of 0, 1, ..."};
  return order;
}

static auto perAccess(const std::vector<std::string> &choices) {
  return [choice = orDefault(oneOf(choices))](const json &value) {
    PerAccess parsed;
    if (value.is_array())
      parsed.inOrder = listOf(choice)(value);
    else if (!value.is_object())
      parsed.all = choice(value);
    else
      for (const auto &[tensor, entry] : value.items())
        parsed.byTensor[tensor] = choice(entry);
    return parsed;
  };
}

static std::optional<bool> flag(const json &value) {
  if (!value.is_boolean() && !value.is_null())
    throw Illegal{value, "true, false or null"};
  return value.is_null() ? std::nullopt : std::optional(value.get<bool>());
}

/// As in Helion, true stands for 2.
static int64_t subtiles(const json &value) {
  return value.is_boolean() ? 1 + value.get<bool>() : integer(1, 32, true)(value);
}

static std::optional<std::string> fileName(const json &value) {
  if (!value.is_string())
    throw Illegal{value, "a file's name"};
  auto name = value.get<std::string>();
  return name.empty() ? std::nullopt : std::optional(name);
}

static json written(const PerAccess &value) {
  if (value.inOrder.empty())
    return value.all.empty() ? json(value.byTensor) : json(value.all);
  return value.inOrder;
}
template <typename T>
static json written(const std::optional<T> &value) {
  return value ? json(*value) : json();
}
template <typename T>
static json written(const std::vector<T> &value) {
  return value;
}
static json written(const std::vector<std::optional<bool>> &flags) {
  json list = json::array();
  for (std::optional<bool> value : flags)
    list.push_back(written(value));
  return list;
}

static json written(const std::map<std::string, int64_t> &value) { return value; }

template <typename Field, typename Read>
static Key key(const std::string &name, Field Config::*field, const Read &read) {
  return {name, [=](Config &config, const json &value) { config.*field = read(value); },
          [=](const Config &config) { return written(config.*field); }};
}

/// A list in which 0 is not legal, and so stands for null only in its field.
static Key positiveList(const std::string &name, std::vector<int64_t> Config::*field) {
  Key list = key(name, field, listOf(orDefault(integer(1, 1 << 20))));
  list.write = [=](const Config &config) {
    json entries = config.*field;
    std::replace(entries.begin(), entries.end(), json(0), json());
    return entries;
  };
  return list;
}

static std::string launchConfig(const json &value) {
  static const std::vector<std::string> own{
      "block_sizes",      "num_warps", "num_stages",        "maxnreg",
      "occupancy",        "pid_type",  "num_sm_multiplier", "mma",
      "epilogue_subtile", "num_ctas",  "cluster_reductions"};
  auto isOwn = [](const auto &item) { return std::ranges::count(own, item.key()); };
  if (!value.is_object() || !std::all_of(value.items().begin(), value.items().end(), isOwn))
    throw Illegal{value, "an object with some of the keys " + commaSeparated(own)};
  return Config::parse(value.dump()).json();
}

static Key launchesKey() {
  auto read = [](Config &config, const json &value) {
    config.launches = objectOf(&launchConfig)(value);
  };
  auto write = [](const Config &config) {
    json object = json::object();
    for (const auto &[name, text] : config.launches)
      if (text != "{}")
        object[name] = json::parse(text);
    return object;
  };
  return {"launches", read, write};
}

/// A key that is accepted so that Helion's configs load. `usual` is the value, or the entry of
/// a list or object, that asks for no more than tilec does anyway.
static Key withoutEffect(const std::string &name, const json &usual) {
  auto read = [=](Config &config, const json &value) {
    bool asks = false;
    // Iterating a string or number gives just itself.
    for (const json &entry : value)
      asks |= !entry.is_null() && entry != usual;
    if (asks)
      config.ignored.push_back(name);
  };
  return {name, read, nullptr};
}

static const std::vector<Key> &keys() {
  static const auto indexing = perAccess({"pointer", "block_ptr", "tensor_descriptor", ""});
  static const std::vector<Key> all{
      positiveList("block_sizes", &Config::blockSizes),
      key("num_warps", &Config::numWarps, integer(1, 32, true)),
      key("num_ctas", &Config::numCtas, integer(1, 16, true)),
      key("cluster_reductions", &Config::clusterReductions, &flag),
      key("num_stages", &Config::numStages, integer(1, 32)),
      key("maxnreg", &Config::maxnreg, integer(24, 256)),
      key("loop_orders", &Config::loopOrders, listOf(orDefault(&permutation))),
      positiveList("l2_groupings", &Config::l2Groupings),
      key("pid_type", &Config::pidType,
          oneOf({"flat", "xyz", "persistent_blocked", "persistent_interleaved"})),
      key("num_sm_multiplier", &Config::numSmMultiplier, integer(1, 1024)),
      key("occupancy", &Config::occupancy, integer(1, 32)),
      key("indexing", &Config::indexing, indexing),
      key("atomic_indexing", &Config::atomicIndexing, indexing),
      key("epilogue_subtile", &Config::epilogueSubtile, &subtiles),
      key("load_eviction_policies", &Config::eviction, perAccess({"", "first", "last"})),
      key("range_unroll_factors", &Config::rangeUnrollFactors, listOf(orDefault(integer(0, 32)))),
      key("range_num_stages", &Config::rangeNumStages, listOf(orDefault(integer(0, 32)))),
      key("reduction_loops", &Config::reductionLoops, listOf(orDefault(integer(0, 1 << 20)))),
      key("tunables", &Config::tunables, objectOf(&anyInteger)),
      key("typical_sizes", &Config::typicalSizes, objectOf(integer(1, maxSize))),
      key("batch_invariant", &Config::batchInvariant, &flag),
      launchesKey(),
      key("dot_precision", &Config::dotPrecision, oneOf({"ieee", "tf32x3", "bf16x3", "tf32"})),
      key("mma", &Config::mma, oneOf({"auto", "sync", "wgmma", "tcgen05"})),
      key("range_warp_specializes", &Config::rangeWarpSpecializes, listOf(&flag)),
      key("range_multi_buffers", &Config::rangeMultiBuffers, listOf(&flag)),
      key("entries_per_loop", &Config::entriesPerLoop, &flag),
      key("expect_on_gpu", &Config::expectOnGpu, &flag),
      key("advanced_controls_file", &Config::advancedControlsFile, &fileName),
      withoutEffect("range_flattens", false),
      withoutEffect("flatten_loops", false),
      withoutEffect("static_ranges", false),
      withoutEffect("load_cache_modifiers", ""),
      withoutEffect("store_cache_modifiers", ""),
  };
  return all;
}

std::string PerAccess::of(size_t number, const std::string &tensor) const {
  if (number < inOrder.size())
    return inOrder[number];
  return byTensor.contains(tensor) ? byTensor.at(tensor) : all;
}

Config Config::parse(const std::string &text) {
  nlohmann::json object = parseEditedJson(text);
  if (!object.is_object())
    throw Error(R"(a config is a JSON object, such as {"num_warps": 4})");
  Config config;
  for (const auto &[name, value] : object.items()) {
    auto found = std::ranges::find(keys(), name, &Key::name);
    if (found == keys().end())
      throw Error("unknown config key '" + name + "'; the keys are " +
                  commaSeparated(keys(), [](const Key &key) { return key.name; }));
    try {
      if (!value.is_null())
        found->read(config, value);
    } catch (const Illegal &illegal) {
      throw Error("config key '" + name + "': " + illegal.value.dump() + " is not " +
                  illegal.legal);
    }
  }
  return config;
}

bool Config::hasRequests() const {
  Config plain;
  plain.typicalSizes = typicalSizes;
  plain.batchInvariant = batchInvariant;
  plain.dotPrecision = dotPrecision;
  plain.tunables = tunables;
  return json() != plain.json();
}

Config Config::forLaunch(const std::string &name) const {
  auto found = launches.find(name);
  if (found == launches.end())
    return *this;
  nlohmann::json object = nlohmann::json::parse(json());
  object.update(nlohmann::json::parse(found->second));
  return parse(object.dump());
}

std::string nestTunables(const std::string &text, const std::vector<std::string> &tunables) {
  json object = parseEditedJson(text), nested = json::object();
  if (!object.is_object() || tunables.empty())
    return text;
  for (const std::string &name : tunables)
    if (object.contains(name) && std::ranges::find(keys(), name, &Key::name) == keys().end()) {
      nested[name] = object[name];
      object.erase(name);
    }
  if (!nested.empty() && object.value("tunables", json::object()).is_object())
    object["tunables"].update(nested);
  return object.dump();
}

std::string Config::json() const {
  nlohmann::json object = nlohmann::json::object();
  for (const Key &key : keys())
    if (key.write && !key.write(*this).empty())
      object[key.name] = key.write(*this);
  return object.dump();
}

} // namespace tilec
