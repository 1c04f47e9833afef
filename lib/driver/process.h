// Running the tools that the compiler needs.
#pragma once

#include "driver/cleanup.h"

#include <string>
#include <vector>

namespace tilec {

struct Outcome {
  bool succeeded() const { return status == 0; }
  /// "exited with status 3", or "was stopped by a signal: Killed".
  std::string ending() const;

  /// -1 if it did not exit, or if the application took the status by ignoring or handling SIGCHLD.
  int status = -1;
  /// The signal that ended it, or 0.
  int signal = 0;
  bool timedOut = false;
  /// Standard output and error together.
  std::string output = {};
};

/// Runs a tool directly, with no shell and no input, and with `scratch` for its temporary files. A
/// limit of 0 is none. Throws EnvironmentError if it cannot start, is killed, or fills `scratch`.
Outcome runProgram(const std::vector<std::string> &command, const ScratchFolder &scratch,
                   unsigned seconds = 0, unsigned megabytes = 0);

/// Runs a program in a process group of its own, which the terminal's Ctrl-C does not reach. If
/// `interrupted` is given and comes true, it stops the group and throws Error.
Outcome runDetached(const std::vector<std::string> &command,
                    const std::function<bool()> &interrupted);

/// The compiler's own shared library.
std::filesystem::path libraryPath();

/// A path in the tree that the library is installed in, such as "include".
inline std::filesystem::path installedPath(const std::string &relative) {
  return libraryPath().parent_path().parent_path() / relative;
}

} // namespace tilec
