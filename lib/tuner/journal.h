#pragma once

#include "tuner/trial.h"

#include <filesystem>
#include <map>

namespace tilec::tuner {

/// The trials so far, kept on disk as they happen so that an interrupted run can resume.
class Journal {
public:
  /// `subject` is one word that changes with anything that a time depends on. The file may hold
  /// other subjects' trials too.
  Journal(std::filesystem::path file, const std::string &subject);

  const Trial *find(const std::string &asked) const;
  void add(const Trial &trial);

private:
  std::filesystem::path file;
  std::string prefix;
  std::map<std::string, Trial> trials;
};

} // namespace tilec::tuner
