#pragma once

#include "tuner/child.h"
#include "tuner/trial.h"

#include <memory>
#include <set>
#include <vector>

namespace tilec::tuner {

/// Puts candidates through their two steps in child processes: compiling several at once, and
/// running one at a time.
class Trials {
public:
  struct Steps {
    /// Compiles `trial.asked` and fills in `completed`, or else `reason`. Gives a key that is the
    /// same for the same code, and by which `run` finds it.
    std::function<std::string(Trial &trial)> compile;
    /// Checks and times compiled code, filling in `outcome` and `microseconds` or `reason`.
    std::function<void(const std::string &key, Trial &trial)> run;
    /// How long each may take before it counts as a hang.
    double compileSeconds = 20, runSeconds = 30;
  };

  Trials(Steps steps, size_t jobs) : steps(std::move(steps)), jobs(jobs) {}

  /// Hands each trial to `report`, in order, until that gives false. Code that has run before is
  /// dropped, unless `again`. An EnvironmentError from either step is thrown on from here.
  void tryAll(const std::vector<std::string> &configs, bool again,
              const std::function<bool(const Trial &)> &report);

private:
  void run(const std::string &key, Trial &trial);

  Steps steps;
  size_t jobs;
  std::unique_ptr<Child> worker;
  std::set<std::string> seen;
};

} // namespace tilec::tuner
