#include "config/json.h"

#include "base/error.h"

#include <set>

namespace tilec {

using nlohmann::json;

json parseEditedJson(const std::string &text) {
  // Printing and copying recurse, so depth is bounded well below what the stack allows.
  constexpr int maxDepth = 32;
  std::vector<std::set<std::string>> keys;
  auto check = [&](int depth, json::parse_event_t event, json &parsed) {
    if (depth > maxDepth)
      throw Error("the JSON is nested more than " + std::to_string(maxDepth) + " deep");
    if (event == json::parse_event_t::object_start)
      keys.emplace_back();
    else if (event == json::parse_event_t::object_end)
      keys.pop_back();
    else if (event == json::parse_event_t::key && !keys.back().insert(parsed).second)
      throw Error("the key " + parsed.dump() + " is given twice");
    return true;
  };
  try {
    return json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception &error) {
    std::string_view message = error.what();
    throw Error("not valid UTF-8 JSON: " + std::string(message.substr(message.find("] ") + 2)));
  }
}

} // namespace tilec
