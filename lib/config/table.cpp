#include "config/table.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "config/config.h"
#include "config/json.h"
#include "config/target.h"

#include <regex>

namespace tilec {

using nlohmann::json;
using nlohmann::ordered_json;

/// In a row or its config, any other unknown key is more likely a misspelling than a note.
static bool isNote(const std::string &key) { return key.starts_with('_'); }

static void copyNotes(const ordered_json &from, ordered_json &to) {
  for (const auto &[key, value] : from.items())
    if (isNote(key))
      to[key] = value;
}

static std::string withoutNotes(const ordered_json &config) {
  json plain = config;
  for (const auto &[key, value] : config.items())
    if (isNote(key))
      plain.erase(key);
  return plain.dump();
}

/// What a config from a table of version 1 has to say to keep its meaning.
static std::string withEntriesPerLoop(const std::string &config) {
  json object = json::parse(config);
  for (const char *list : {"loop_orders", "l2_groupings", "range_unroll_factors",
                           "range_num_stages", "range_warp_specializes", "range_multi_buffers"})
    if (object.contains(list))
      object.emplace("entries_per_loop", true);
  return object.dump();
}

std::optional<ConfigTable::Range> ConfigTable::Range::parse(const std::string &text) {
  std::smatch match;
  if (!std::regex_match(text, match, std::regex(R"((\d{1,13})\.\.(\d{0,13}))")))
    return std::nullopt;
  return Range{std::stoll(match[1]), match.length(2) ? std::stoll(match[2]) : maxSize};
}

std::string ConfigTable::Range::str() const {
  return std::to_string(least) + ".." + (most < maxSize ? std::to_string(most) : "");
}

static ConfigTable::Range readRange(const std::string &name, const ordered_json &bounds) {
  auto isSize = [](const ordered_json &bound) {
    return bound.is_number_unsigned() && bound <= maxSize;
  };
  if (bounds.size() != 2 || !isSize(bounds[0]) || !(isSize(bounds[1]) || bounds[1].is_null()))
    throw Error("\"set\" gives " + name + " the value " + bounds.dump() +
                ", but a range is [least, most] or [least, null], with sizes of up to 2^40");
  return {bounds[0], bounds[1].is_null() ? maxSize : bounds[1].get<int64_t>()};
}

/// Which of two such rows a call got would depend on their order alone.
static bool overlap(const ConfigTable::Row &a, const ConfigTable::Row &b) {
  return a.kernel == b.kernel && a.arch == b.arch && a.settings == b.settings &&
         a.unaligned == b.unaligned && !a.ranges.empty() &&
         std::ranges::equal(a.ranges, b.ranges, [](const auto &x, const auto &y) {
           return x.first == y.first && x.second.least <= y.second.most &&
                  y.second.least <= x.second.most;
         });
}

static std::string spelled(const std::map<std::string, ConfigTable::Range> &ranges) {
  return commaSeparated(ranges, [](auto &each) { return each.first + "=" + each.second.str(); });
}

/// `except` may be null.
static void checkRanges(const ConfigTable::Row &row, const std::vector<ConfigTable::Row> &others,
                        const ConfigTable::Row *except) {
  for (const auto &[name, range] : row.ranges)
    if (range.least > range.most)
      throw Error("the range " + name + "=" + range.str() + " is empty");
  for (const ConfigTable::Row &other : others)
    if (&other != except && overlap(row, other))
      throw Error("the range " + spelled(row.ranges) + " overlaps " + spelled(other.ranges) +
                  " of row " + std::to_string(&other - others.data() + 1));
}

static ConfigTable::Row readRow(const ordered_json &entry, int version) {
  if (!entry.is_object() || !entry.contains("config"))
    throw Error(R"(a row is an object with a "config")");
  ConfigTable::Row row;
  row.written = entry.dump();
  for (const auto &[key, value] : entry.items()) {
    if (key == "config") {
      Config::parse(row.config = withoutNotes(value));
      if (version == 1)
        row.config = withEntriesPerLoop(row.config);
    } else if (key == "kernel" && value.is_string()) {
      row.kernel = value;
    } else if (key == "arch" && value.is_string()) {
      row.arch = Target::named(value).arch;
    } else if (key == "timed" && value.is_boolean()) {
      row.timed = value;
    } else if (key == "unaligned" && value.is_boolean()) {
      row.unaligned = value;
    } else if (key == "set" && value.is_object()) {
      for (const auto &[name, setting] : value.items()) {
        if (setting.is_null() || setting.is_object())
          throw Error("\"set\" gives " + name + " the value " + setting.dump() +
                      ", which is not a number, string, bool or range");
        if (setting.is_array())
          row.ranges[name] = readRange(name, setting);
        else
          row.settings[name] = setting.is_string() ? setting.get<std::string>() : setting.dump();
      }
    } else if (!isNote(key)) {
      throw Error(
          "'" + key + R"(' is not one of "kernel" and "arch" (strings), "set" and )" +
          R"("config" (objects), and "timed" and "unaligned" (bools); a note's key starts with _)");
    }
  }
  return row;
}

ConfigTable ConfigTable::beside(const std::filesystem::path &kernelFile) {
  auto file = fileBeside(kernelFile);
  ConfigTable table;
  if (!std::filesystem::exists(file))
    return table;
  std::string text = readFile(file), where;
  try {
    // The first parse checks the text, and the second keeps the order of its keys.
    parseEditedJson(text);
    auto document = ordered_json::parse(text, nullptr, true, /*ignore_comments=*/true);
    table.hasComments = !nlohmann::json::accept(text);
    if (!document.is_object() || !document["version"].is_number() || !document["rows"].is_array())
      throw Error(R"(a config table is {"version": 2, "rows": [...]})");
    if (document["version"] != 1 && document["version"] != currentVersion)
      throw Error("it is in version " + document["version"].dump() +
                  " of the format, but this tilec reads versions up to " +
                  std::to_string(currentVersion));
    table.version = document["version"];
    for (const auto &[key, value] : document.items())
      if (key != "version" && key != "rows")
        table.notes.emplace_back(key, value.dump());
    for (const ordered_json &entry : document["rows"]) {
      where = "row " + std::to_string(table.rows.size() + 1) + ": ";
      Row row = readRow(entry, table.version);
      checkRanges(row, table.rows, nullptr);
      table.rows.push_back(row);
    }
  } catch (const Error &error) {
    throw Error(file.string() + ": " + where + error.what());
  }
  return table;
}

/// 64 and 64.0 are the same value.
static bool isSame(const std::string &a, const std::string &b) {
  json number = json::parse(a, nullptr, /*allow_exceptions=*/false);
  return a == b || (number.is_number() && number == json::parse(b, nullptr, false));
}

std::vector<const ConfigTable::Row *>
ConfigTable::find(const std::string &kernel, const std::string &arch,
                  const std::map<std::string, std::string> &settings,
                  const std::set<std::string> &dynamic, bool aligned) const {
  auto holds = [&](const auto &setting) {
    return settings.contains(setting.first) && isSame(settings.at(setting.first), setting.second);
  };
  auto isOpen = [&](const auto &range) { return dynamic.contains(range.first); };
  auto mayHold = [&](const auto &range) {
    const auto &[name, bounds] = range;
    const auto value =
        nlohmann::json::parse(settings.contains(name) ? settings.at(name) : "", nullptr, false);
    return isOpen(range) || (value.is_number() && value >= bounds.least && value <= bounds.most);
  };
  auto applies = [&](const Row &row, const std::string &target) {
    return !(row.unaligned && aligned) && row.arch == target &&
           (row.kernel.empty() || row.kernel == kernel) &&
           std::ranges::all_of(row.settings, holds) && std::ranges::all_of(row.ranges, mayHold);
  };
  const std::vector<std::string> lineage = Target::named(arch).lineage();
  auto nearest = std::ranges::find_if(lineage, [&](const std::string &target) {
    return std::ranges::any_of(rows, [&](const Row &row) { return applies(row, target); });
  });
  std::vector<const Row *> found;
  for (const Row &row : rows)
    if (applies(row, "") || (nearest != lineage.end() && applies(row, *nearest)))
      found.push_back(&row);
  std::ranges::sort(found, std::greater(), [&](const Row *row) {
    return std::tuple(row->unaligned, row->settings.size() + row->ranges.size(),
                      row->settings.size(), !row->arch.empty(), rows.data() - row);
  });
  auto last = std::ranges::find_if(
      found, [&](const Row *row) { return std::ranges::none_of(row->ranges, isOpen); });
  found.erase(last == found.end() ? last : last + 1, found.end());
  return found;
}

static ordered_json entryOf(const ConfigTable::Row &row) {
  if (!row.written.empty())
    return ordered_json::parse(row.written);
  ordered_json entry = ordered_json::object();
  if (!row.kernel.empty())
    entry["kernel"] = row.kernel;
  if (!row.arch.empty())
    entry["arch"] = row.arch;
  entry["set"] = ordered_json::object();
  for (const auto &[name, value] : row.settings)
    entry["set"][name] = json::accept(value) && json::parse(value).dump() == value
                             ? ordered_json::parse(value)
                             : ordered_json(value);
  for (const auto &[name, range] : row.ranges)
    entry["set"][name] = {range.least,
                          range.most < maxSize ? ordered_json(range.most) : ordered_json()};
  if (!row.timed)
    entry["timed"] = false;
  if (row.unaligned)
    entry["unaligned"] = true;
  entry["config"] = ordered_json::parse(row.config);
  return entry;
}

void ConfigTable::set(Row row) {
  auto old = std::ranges::find_if(rows, [&](const Row &other) {
    return (other.kernel.empty() || other.kernel == row.kernel) && other.arch == row.arch &&
           other.settings == row.settings && other.ranges == row.ranges &&
           other.unaligned == row.unaligned;
  });
  checkRanges(row, rows, old == rows.end() ? nullptr : &*old);
  // A row for any kernel may serve others in the file, so it is only hidden.
  if (old == rows.end() || old->kernel != row.kernel) {
    rows.insert(old, std::move(row));
    return;
  }
  ordered_json before = entryOf(*old), after = entryOf(row);
  copyNotes(before["config"], after["config"]);
  copyNotes(before, after);
  row.written = after.dump();
  *old = std::move(row);
}

std::string ConfigTable::json() const {
  std::string text = "{\n  \"version\": " + std::to_string(version) + ",\n";
  for (const auto &[name, value] : notes)
    text += "  " + ordered_json(name).dump() + ": " + value + ",\n";
  text += "  \"rows\": [";
  for (const Row &row : rows) {
    ordered_json conditions = entryOf(row), config = conditions["config"];
    conditions.erase("config");
    std::string head = conditions.dump();
    head.pop_back();
    text += (&row == &rows.front() ? "\n    " : ",\n    ") + head +
            (conditions.empty() ? "" : ",\n     ") + "\"config\":" + config.dump() + "}";
  }
  return text + "\n  ]\n}\n";
}

} // namespace tilec
