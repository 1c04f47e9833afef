// Which files the host compiler read for a kernel, and where else it looked.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace tilec {

struct Includes {
  /// Moves the search path out of what a compiler printed when given `-Wp,-v`.
  void takeSearchPath(std::string &output);
  /// Adds the files of the Makefile rule that a compiler wrote when given `-MD`.
  void addFiles(std::string_view rule);

  /// The paths at which a file would change the compile if it appeared: by hiding a header that was
  /// found later on the search path, or by answering a `__has_include`. Some may exist.
  std::set<std::filesystem::path> alternatives() const;

  /// The kernel file, and then the user's headers in the order that they were read.
  std::vector<std::filesystem::path> files;
  /// The headers of tilec, of the compiler and of the C and C++ libraries.
  std::vector<std::filesystem::path> libraryHeaders;
  /// With the folders that do not exist.
  std::vector<std::filesystem::path> searchPath;
};

} // namespace tilec
