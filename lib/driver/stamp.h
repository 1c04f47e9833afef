// tilec ends each text file that it writes with a comment such as
//
//   // Written by tilec from ../scale.cpp; checksum 85944171f73967e8
//
// by which a later command tells what it may replace from what a user has written or edited.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tilec {

struct Stamp {
  /// Absent if `file` is missing or has no stamp.
  static std::optional<Stamp> of(const std::filesystem::path &file);

  /// `text` with a stamp, as the contents of `file`. `source` is the kernel file, or empty.
  static std::string added(std::string text, const std::filesystem::path &file,
                           const std::filesystem::path &source = {});

  /// Whether it names a kernel file that still exists and is not `current`, nor its `hl` IR.
  bool isFromAnother(const std::filesystem::path &current) const;

  bool isEdited = false;
  /// Empty if it names none.
  std::filesystem::path source;
};

/// Throws Error, saying that tilec will not overwrite `file` since it `reason`: "is an input".
[[noreturn]] void refuseToOverwrite(const std::filesystem::path &file, const std::string &reason);

/// Refuses a file that tilec stamped, if it has been edited since.
void requireUnedited(const std::filesystem::path &file);

/// Refuses C code that was edited, or that does not start with the first line of `generated`.
void requireGeneratedCode(const std::filesystem::path &file, std::string_view generated);

} // namespace tilec
