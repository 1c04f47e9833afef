// Leaves no temporary file and no child process behind, however a job ends.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>

namespace tilec {

/// Sets up the process of one of tilec's own programs, which must call it before it starts a
/// thread. From then on, SIGINT, SIGTERM, SIGHUP and a lack of memory run every `OnAbort`, newest
/// first, and end the process. `errorPrefix` starts the message for a lack of memory.
void setUpProcess(const char *errorPrefix);

/// Puts off such an abort for as long as the result lives.
std::unique_lock<std::recursive_mutex> deferAbort();

/// Has an action run if the process is aborted during its scope, which unwinds no stack.
class OnAbort {
public:
  explicit OnAbort(std::function<void()> action);
  OnAbort(const OnAbort &) = delete;
  ~OnAbort();

private:
  std::function<void()> action;
};

/// Removes a file, or a folder and all that it holds, at the end of its scope or on an abort.
class Temporary {
public:
  explicit Temporary(std::filesystem::path path);
  ~Temporary();
  const std::filesystem::path path;

private:
  OnAbort onAbort;
};

/// Makes a folder in $TMPDIR that only this user can read. Its name starts with `prefix`.
std::filesystem::path makePrivateFolder(const std::string &prefix);

/// A temporary folder for one job's files.
class ScratchFolder {
public:
  ScratchFolder();
  std::filesystem::path operator/(const std::string &name) const { return folder.path / name; }

private:
  explicit ScratchFolder(std::unique_lock<std::recursive_mutex> deferred);

  Temporary folder;
};

} // namespace tilec
