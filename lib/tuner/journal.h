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

  /// Throws Error if the file holds anything but trials, which adding to it would spoil.
  static void requireJournal(const std::filesystem::path &file);

  /// Of an earlier run, only the trials that were timed or dropped are found.
  const Trial *find(const std::string &asked) const;
  void add(const Trial &trial);

private:
  std::filesystem::path file;
  std::string prefix;
  std::map<std::string, Trial> trials;
};

} // namespace tilec::tuner
