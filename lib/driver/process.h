// Running the tools that the compiler needs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tilec {

/// A folder for one job's files, removed with them at the end of its scope.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ~ScratchFolder();
  std::filesystem::path operator/(const std::string &name) const { return folder / name; }

private:
  std::filesystem::path folder;
};

/// Makes a folder, and keeps out other holders, in any process, until its scope or its process
/// ends.
class FolderLock {
public:
  explicit FolderLock(const std::filesystem::path &folder);
  FolderLock(const FolderLock &) = delete;
  ~FolderLock();

private:
  int descriptor;
};

struct Outcome {
  /// Negative if it could not start, crashed or timed out, and then `failure` says which.
  int status;
  std::string failure;
  /// Standard output and error together.
  std::string output;
};

/// Runs a program directly, with no shell and no input. A limit of 0 is none.
Outcome runProgram(const std::vector<std::string> &command, const ScratchFolder &scratch,
                   unsigned seconds = 0, unsigned megabytes = 0);

/// The compiler's own shared library. Its header and tools are found relative to it.
std::filesystem::path libraryPath();

} // namespace tilec
