#pragma once

#include <optional>
#include <string>

namespace tilec::tuner {

/// What became of one candidate config.
struct Trial {
  enum class Outcome {
    Timed,
    /// It does not fit, spills many registers, or gives the same code as another.
    Dropped,
    Crashed,
    /// Its results differ from the reference evaluator's, which is a bug in the compiler.
    Wrong,
    /// The machine failed, which says nothing about the config.
    Aborted,
  };

  /// The config as it was asked for and as the compiler completed it, as JSON.
  std::string asked, completed = {};
  Outcome outcome = Outcome::Dropped;
  double microseconds = 0;
  /// Why it was not timed.
  std::string reason = {};
};

std::string toJson(const Trial &trial);
/// Nothing if the text is not one.
std::optional<Trial> trialFromJson(const std::string &text);

} // namespace tilec::tuner
