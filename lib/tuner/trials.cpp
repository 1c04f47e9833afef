#include "tuner/trials.h"

#include "driver/errors.h"

#include <deque>
#include <system_error>

namespace tilec::tuner {

using Outcome = Trial::Outcome;

// A message between the processes is a key, a newline and a trial.
static std::string pack(const std::string &key, const Trial &trial) {
  return key + "\n" + toJson(trial);
}

static std::pair<std::string, Trial> unpack(const std::string &message) {
  size_t split = message.find('\n');
  return {message.substr(0, split), *trialFromJson(message.substr(split + 1))};
}

static bool isMachinesFault(const std::exception &error) {
  return dynamic_cast<const EnvironmentError *>(&error) ||
         dynamic_cast<const std::system_error *>(&error) ||
         dynamic_cast<const std::bad_alloc *>(&error);
}

void Trials::run(const std::string &key, Trial &trial) {
  auto answer = [this](const std::string &request) {
    auto [code, running] = unpack(request);
    try {
      steps.run(code, running);
    } catch (const std::exception &error) {
      running = {running.asked, running.completed,
                 isMachinesFault(error) ? Outcome::Aborted : Outcome::Crashed, 0, error.what()};
    }
    return pack(code, running);
  };
  if (!worker)
    worker = std::make_unique<Child>(answer);
  worker->send(pack(key, trial));
  if (std::optional<std::string> reply = worker->receive(steps.runSeconds))
    trial = unpack(*reply).second;
  else
    trial = {trial.asked, trial.completed, Outcome::Crashed, 0, "it crashed or hung while running"};
  // A fault ends a CUDA context for good.
  if (trial.outcome == Outcome::Crashed)
    worker.reset();
}

void Trials::tryAll(const std::vector<std::string> &configs, bool again,
                    const std::function<bool(const Trial &)> &report) {
  auto answer = [this](const std::string &config) {
    Trial trial{config};
    try {
      std::string key = steps.compile(trial);
      return pack(key, trial);
    } catch (const std::exception &error) {
      Outcome outcome = isMachinesFault(error)                ? Outcome::Aborted
                        : dynamic_cast<const Error *>(&error) ? Outcome::Dropped
                                                              : Outcome::Crashed;
      return pack("", {config, "", outcome, 0, error.what()});
    }
  };
  std::deque<Child> compiling;
  size_t started = 0;
  for (const std::string &config : configs) {
    while (started < configs.size() && compiling.size() < jobs)
      compiling.emplace_back(answer).send(configs[started++]);
    std::optional<std::string> reply = compiling.front().receive(steps.compileSeconds);
    compiling.pop_front();

    auto [key, trial] = unpack(reply.value_or(
        pack("", {config, "", Outcome::Crashed, 0, "it crashed or hung while compiling"})));
    if (trial.reason.empty() && !seen.insert(key).second && !again)
      trial.reason = "it gives the same code as another";
    if (trial.reason.empty())
      run(key, trial);
    if (trial.outcome == Outcome::Aborted)
      throw EnvironmentError(trial.reason);
    if (!report(trial))
      return;
  }
}

} // namespace tilec::tuner
