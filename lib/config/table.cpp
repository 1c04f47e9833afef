#include "config/table.h"

#include "config/config.h"
#include "config/json.h"
#include "config/target.h"
#include "runtime/error.h"
#include "runtime/file.h"

namespace tilec {

using nlohmann::json;

static ConfigTable::Row readRow(const json &entry) {
  if (!entry.is_object() || !entry.contains("config"))
    throw Error(R"(a row is an object with a "config")");
  ConfigTable::Row row;
  for (const auto &[key, value] : entry.items()) {
    if (key == "config") {
      Config::parse(row.config = value.dump());
    } else if (key == "kernel" && value.is_string()) {
      row.kernel = value;
    } else if (key == "arch" && value.is_string()) {
      row.arch = Target::named(value).arch;
    } else if (key == "timed" && value.is_boolean()) {
      row.timed = value;
    } else if (key == "set" && value.is_object()) {
      for (const auto &[name, setting] : value.items()) {
        if (setting.is_null() || setting.is_structured())
          throw Error("\"set\" gives " + name + " the value " + setting.dump() +
                      ", which is not a number, string or bool");
        row.settings[name] = setting.is_string() ? setting.get<std::string>() : setting.dump();
      }
    } else {
      throw Error("'" + key + R"(' is not one of "kernel" and "arch" (strings), "set" and )" +
                  R"("config" (objects), and "timed" (a bool))");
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
    nlohmann::json document = parseEditedJson(text);
    table.hasComments = !nlohmann::json::accept(text);
    if (!document.is_object() || !document["version"].is_number() || !document["rows"].is_array())
      throw Error(R"(a config table is {"version": 1, "rows": [...]})");
    if (document["version"] != version)
      throw Error("it is in version " + document["version"].dump() +
                  " of the format, but this tilec reads version " + std::to_string(version));
    for (const nlohmann::json &entry : document["rows"]) {
      where = "row " + std::to_string(table.rows.size() + 1) + ": ";
      table.rows.push_back(readRow(entry));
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

const ConfigTable::Row *
ConfigTable::find(const std::string &kernel, const std::string &arch,
                  const std::map<std::string, std::string> &settings) const {
  auto closeness = [](const Row &row) { return std::pair(row.settings.size(), !row.arch.empty()); };
  auto holds = [&](const auto &setting) {
    return settings.contains(setting.first) && isSame(settings.at(setting.first), setting.second);
  };
  auto applies = [&](const Row &row, const std::string &target) {
    return row.arch == target && (row.kernel.empty() || row.kernel == kernel) &&
           std::ranges::all_of(row.settings, holds);
  };
  const std::vector<std::string> lineage = Target::named(arch).lineage();
  auto nearest = std::ranges::find_if(lineage, [&](const std::string &target) {
    return std::ranges::any_of(rows, [&](const Row &row) { return applies(row, target); });
  });
  const Row *best = nullptr;
  for (const Row &row : rows)
    if ((applies(row, "") || (nearest != lineage.end() && applies(row, *nearest))) &&
        (!best || closeness(row) > closeness(*best)))
      best = &row;
  return best;
}

void ConfigTable::set(Row row) {
  auto old = std::ranges::find_if(rows, [&](const Row &other) {
    return (other.kernel.empty() || other.kernel == row.kernel) && other.arch == row.arch &&
           other.settings == row.settings;
  });
  // A row for any kernel may serve others in the file, so it is only hidden.
  if (old != rows.end() && old->kernel == row.kernel)
    *old = std::move(row);
  else
    rows.insert(old, std::move(row));
}

std::string ConfigTable::json() const {
  std::string text = "{\n  \"version\": " + std::to_string(version) + ",\n  \"rows\": [";
  for (const Row &row : rows) {
    nlohmann::ordered_json conditions = nlohmann::ordered_json::object();
    if (!row.kernel.empty())
      conditions["kernel"] = row.kernel;
    if (!row.arch.empty())
      conditions["arch"] = row.arch;
    conditions["set"] = nlohmann::ordered_json::object();
    for (const auto &[name, value] : row.settings)
      conditions["set"][name] =
          nlohmann::json::accept(value) && nlohmann::json::parse(value).dump() == value
              ? nlohmann::ordered_json::parse(value)
              : nlohmann::ordered_json(value);
    if (!row.timed)
      conditions["timed"] = false;
    std::string head = conditions.dump();
    head.back() = ',';
    text += (&row == &rows.front() ? "\n    " : ",\n    ") + head +
            "\n     \"config\":" + row.config + "}";
  }
  return text + "\n  ]\n}\n";
}

} // namespace tilec
