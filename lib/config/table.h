// A kernel file's tuned configs, by target and sizes: FILE.configs.json beside FILE.cpp.
#pragma once

#include "base/signature.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tilec {

struct ConfigTable {
  /// In version 1, a row's lists have an entry for every loop, as under `entries_per_loop`.
  static constexpr int currentVersion = 2;

  /// The values of a size from one to another, both included.
  struct Range {
    /// "1..64", or "65.." if it has no end. Absent if the text is of neither form.
    static std::optional<Range> parse(const std::string &text);
    std::string str() const;
    bool operator==(const Range &) const = default;

    int64_t least = 0, most = maxSize;
  };

  struct Row {
    /// Empty for any.
    std::string kernel, arch;
    /// The sizes and options that it is for, as `--set` spells them.
    std::map<std::string, std::string> settings;
    /// As JSON.
    std::string config;
    /// False for a row that was worked out for a card that it has not run on.
    bool timed = true;
    /// The row as the file has it, with its notes, as JSON. Empty for a row that is in no file.
    std::string written = {};
    /// The sizes of which it is for several values.
    std::map<std::string, Range> ranges = {};
    /// Whether it is only for arguments that are not aligned.
    bool unaligned = false;
  };

  static std::filesystem::path fileBeside(std::filesystem::path kernelFile) {
    return kernelFile.replace_extension(".configs.json");
  }
  /// Empty if the kernel file has no table. Throws Error, naming the file, if it is not valid.
  static ConfigTable beside(const std::filesystem::path &kernelFile);

  /// The rows whose every condition holds, or is a range of a `dynamic` size. Those with most
  /// settings come first, and between equals one with fewer ranges, and then one that names the
  /// target. The list ends at the first that holds whatever the dynamic sizes are. If no row that
  /// applies names the target, the rows of its nearest relative that has one count as its own.
  std::vector<const Row *> find(const std::string &kernel, const std::string &arch,
                                const std::map<std::string, std::string> &settings,
                                const std::set<std::string> &dynamic = {},
                                bool aligned = true) const;

  /// Adds `row`, in place of one with the same conditions, whose notes it keeps. Throws Error if
  /// its ranges overlap those of another.
  void set(Row row);
  /// The file's text. It lacks any `//` comments that it had, but keeps every key.
  std::string json() const;

  /// A file keeps its version when it is rewritten, since a completed config means the same in
  /// both.
  int version = currentVersion;
  std::vector<Row> rows;
  /// The members of the file's object besides "version" and "rows": each name, and its JSON.
  std::vector<std::pair<std::string, std::string>> notes;
  bool hasComments = false;
};

} // namespace tilec
