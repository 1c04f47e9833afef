#include "tuner/journal.h"

#include "base/error.h"

#include <cstring>
#include <fstream>
#include <regex>

namespace tilec::tuner {

// Each line is the format's version, the subject and a trial.
Journal::Journal(std::filesystem::path path, const std::string &subject)
    : file(std::move(path)), prefix("1 " + subject + " ") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with(prefix))
      continue;
    // A line that an interruption cut short is tried again. So is a failure, whose cause may have
    // been the driver's and have passed.
    std::optional<Trial> trial = trialFromJson(line.substr(prefix.size()));
    if (trial &&
        (trial->outcome == Trial::Outcome::Timed || trial->outcome == Trial::Outcome::Dropped))
      trials[trial->asked] = *trial;
  }
}

void Journal::requireJournal(const std::filesystem::path &file) {
  // Any line may have been cut short.
  const std::regex entry(R"(|1|1 \w*|1 \w+ |1 \w+ \{)");
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);)
    if (!std::regex_match(line.substr(0, std::min(line.find('{'), size_t{64}) + 1), entry))
      throw Error(file.string() + " is not a log of tilec's; move it away, since tune keeps its " +
                  "log under that name");
}

const Trial *Journal::find(const std::string &asked) const {
  auto found = trials.find(asked);
  return found == trials.end() ? nullptr : &found->second;
}

void Journal::add(const Trial &trial) {
  trials[trial.asked] = trial;
  // The newline goes first, so that a cut line cannot run into this one.
  if (!(std::ofstream(file, std::ios::app) << "\n" + prefix + toJson(trial) << std::flush))
    throw Error("cannot write " + file.string() + ": " + std::strerror(errno));
}

} // namespace tilec::tuner
