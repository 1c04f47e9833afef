#include "tuner/trial.h"

#include <nlohmann/json.hpp>

namespace tilec::tuner {

using nlohmann::json;

NLOHMANN_JSON_SERIALIZE_ENUM(Trial::Outcome, {{Trial::Outcome::Dropped, "dropped"},
                                              {Trial::Outcome::Timed, "timed"},
                                              {Trial::Outcome::Crashed, "crashed"},
                                              {Trial::Outcome::Wrong, "wrong"},
                                              {Trial::Outcome::Aborted, "aborted"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, asked, completed, outcome, microseconds, reason)

std::string toJson(const Trial &trial) {
  return json(trial).dump(-1, ' ', false, json::error_handler_t::replace);
}

std::optional<Trial> trialFromJson(const std::string &text) {
  try {
    return json::parse(text).get<Trial>();
  } catch (const json::exception &) {
    return std::nullopt;
  }
}

} // namespace tilec::tuner
