#include "tuner/journal.h"

#include "runtime/error.h"

#include <fstream>

namespace tilec::tuner {

// Each line is the format's version, the subject and a trial.
Journal::Journal(std::filesystem::path path, const std::string &subject)
    : file(std::move(path)), prefix("1 " + subject + " ") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    // A line that an interruption cut short is simply tried again.
    if (line.starts_with(prefix))
      if (std::optional<Trial> trial = trialFromJson(line.substr(prefix.size())))
        trials[trial->asked] = *trial;
  }
}

const Trial *Journal::find(const std::string &asked) const {
  auto found = trials.find(asked);
  return found == trials.end() ? nullptr : &found->second;
}

void Journal::add(const Trial &trial) {
  trials[trial.asked] = trial;
  // The newline goes first, so that a cut line cannot run into this one.
  if (!(std::ofstream(file, std::ios::app) << "\n" + prefix + toJson(trial) << std::flush))
    throw Error("cannot write " + file.string());
}

} // namespace tilec::tuner
