#include "driver/process.h"

#include "driver/errors.h"
#include "driver/writing.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <csignal>
#include <cstring>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tilec {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

namespace {

/// A running program. Its output comes through a pipe, so that it can still report a full disk.
class Process {
public:
  /// `variables` are NAME=VALUE, and replace this process's own.
  Process(const Strings &command, const Strings &variables, bool ownGroup);
  Process(const Process &) = delete;
  ~Process() { close(output); }

  /// Gathers output until the program ends, and gives false if `time` passes first.
  bool waitFor(std::chrono::milliseconds time);
  void wait() {
    while (!waitFor(1h))
      continue;
  }

  pid_t id = 0;
  Outcome outcome;

private:
  bool readSome(int milliseconds);

  int output = -1;
};

} // namespace

static std::vector<char *> pointersTo(const Strings &strings) {
  std::vector<char *> pointers;
  for (const std::string &text : strings)
    pointers.push_back(const_cast<char *>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

static Strings environmentWith(const Strings &variables) {
  Strings all = variables;
  for (char **entry = environ; *entry; ++entry) {
    auto nameOf = [](llvm::StringRef variable) { return variable.split('=').first; };
    if (!llvm::is_contained(llvm::map_range(variables, nameOf), nameOf(*entry)))
      all.emplace_back(*entry);
  }
  return all;
}

Process::Process(const Strings &command, const Strings &variables, bool ownGroup) {
  auto cannotRun = [&](int error) {
    return EnvironmentError("cannot run " + command.front() + ": " + std::strerror(error));
  };
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw cannotRun(errno);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // Ignored and blocked signals are inherited. SIGINT and SIGHUP stay ignored, as under nohup.
  sigset_t blocked, restored;
  sigemptyset(&blocked);
  // The terminal's keys still signal a process in the instant before it has left its group.
  if (ownGroup)
    for (int number : {SIGINT, SIGQUIT, SIGTSTP})
      sigaddset(&blocked, number);
  sigfillset(&restored);
  sigdelset(&restored, SIGINT);
  sigdelset(&restored, SIGHUP);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (ownGroup ? POSIX_SPAWN_SETPGROUP : 0));

  int error =
      posix_spawn(&id, command.front().c_str(), &files, &attributes, pointersTo(command).data(),
                  pointersTo(environmentWith(variables)).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error) {
    close(ends[0]);
    throw cannotRun(error);
  }
  output = ends[0];
}

/// Gives false if nothing came in time.
bool Process::readSome(int milliseconds) {
  // Once the pipe has closed the program is about to end, and `poll` only sleeps.
  pollfd ready{output, POLLIN, 0};
  if (poll(&ready, 1, output < 0 ? std::min(milliseconds, 1) : milliseconds) <= 0)
    return false;
  // A kernel that prints without end must not use up the memory.
  constexpr size_t mostKept = 16 << 20;
  char bytes[4096];
  ssize_t count = read(output, bytes, sizeof bytes);
  if (count == 0)
    close(std::exchange(output, -1));
  if (count > 0 && outcome.output.size() < mostKept)
    outcome.output.append(bytes, count);
  return count > 0 && outcome.output.size() < mostKept;
}

bool Process::waitFor(std::chrono::milliseconds time) {
  // The end of the output is no sign: the program's own children may keep the pipe open.
  auto deadline = std::chrono::steady_clock::now() + time;
  int status;
  pid_t ended;
  while ((ended = waitpid(id, &status, WNOHANG)) == 0) {
    if (std::chrono::steady_clock::now() >= deadline)
      return false;
    readSome(20);
  }
  if (ended == id && WIFEXITED(status))
    outcome.status = WEXITSTATUS(status);
  if (ended == id && WIFSIGNALED(status))
    outcome.signal = WTERMSIG(status);
  while (readSome(0))
    continue;
  outcome.output.resize(llvm::StringRef(outcome.output).rtrim().size());
  return true;
}

std::string Outcome::ending() const {
  if (signal)
    return std::string("was stopped by a signal: ") + strsignal(signal);
  return status < 0 ? "ended" : "exited with status " + std::to_string(status);
}

static void limitMemory(pid_t process, rlim_t bytes) {
  rlimit limit;
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min(limit.rlim_cur, bytes);
  prlimit(process, RLIMIT_DATA, &limit, nullptr);
}

/// Throws if a tool was killed, ran short of room or memory, or says that of its own child.
static void blameMachine(const std::string &tool, const Outcome &outcome) {
  // These signals come from outside, unlike those of a crash.
  if (llvm::is_contained({SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGXCPU, SIGXFSZ},
                         outcome.signal))
    throw EnvironmentError(tool + " " + outcome.ending());
  if (outcome.succeeded())
    return;
  constexpr llvm::StringRef complaints[] = {"No space left on device",
                                            "Disk quota exceeded",
                                            "File size limit exceeded",
                                            "Cannot allocate memory",
                                            "Memory allocation failure",
                                            "memory exhausted",
                                            "out of memory",
                                            "signal terminated program",
                                            "error while loading shared libraries"};
  // The lines of source that a compiler quotes are indented.
  for (llvm::StringRef line : llvm::split(outcome.output, '\n'))
    for (llvm::StringRef complaint : complaints)
      if (line.contains(complaint) && !line.starts_with(" "))
        throw EnvironmentError(tool + " failed: " + line.str());
}

Outcome runProgram(const Strings &command, const ScratchFolder &scratch, unsigned seconds,
                   unsigned megabytes) {
  // tilec reads the tools' messages, so they must be in English.
  Process process(command, {"TMPDIR=" + (scratch / "").string(), "LANGUAGE=C"}, /*ownGroup=*/false);
  {
    OnAbort stop([&] { kill(process.id, SIGKILL); });
    if (megabytes)
      limitMemory(process.id, rlim_t{megabytes} << 20);
    if (!seconds) {
      process.wait();
    } else if (!process.waitFor(std::chrono::seconds(seconds))) {
      kill(process.id, SIGKILL);
      process.wait();
      process.outcome.timedOut = true;
      return process.outcome;
    }
  }
  blameMachine(command.front(), process.outcome);
  // Some tools go on after a failed write, and leave a file that is cut short.
  Temporary probe(scratch / "free-space-test");
  replaceFile(probe.path, "?");
  return process.outcome;
}

Outcome runDetached(const Strings &command, const std::function<bool()> &interrupted) {
  Process process(command, {}, /*ownGroup=*/true);
  while (!process.waitFor(20ms)) {
    if (interrupted && interrupted()) {
      // SIGTERM lets it remove its files.
      kill(-process.id, SIGTERM);
      bool hasEnded = process.waitFor(500ms);
      kill(-process.id, SIGKILL);
      if (!hasEnded)
        process.wait();
      throw Error("it was interrupted");
    }
  }
  return process.outcome;
}

std::filesystem::path libraryPath() {
  Dl_info info;
  dladdr(reinterpret_cast<void *>(&libraryPath), &info);
  return std::filesystem::canonical(info.dli_fname);
}

} // namespace tilec
