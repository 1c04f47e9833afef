#include "driver/cleanup.h"

#include "driver/errors.h"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/Path.h>

#include <csignal>
#include <cstring>
#include <thread>
#include <unistd.h>

namespace tilec {

namespace fs = std::filesystem;

namespace {
struct Cleanup {
  const char *errorPrefix;
  std::recursive_mutex mutex = {};
  std::vector<const std::function<void()> *> actions = {};
  /// Removing a folder allocates, so this is freed first in case memory has run out.
  std::vector<char> reserve = std::vector<char>(1 << 18);
};
} // namespace

/// Null in an application that only uses the library, since its signals are its own.
static Cleanup *cleanup = nullptr;

/// It keeps the lock for good, so that no other thread makes anything more.
static void runActions() {
  cleanup->mutex.lock();
  cleanup->reserve = std::vector<char>();
  while (!cleanup->actions.empty()) {
    const std::function<void()> &action = *cleanup->actions.back();
    cleanup->actions.pop_back();
    action();
  }
}

/// LLVM cannot be unwound, so a lack of memory is not thrown as other errors are.
[[noreturn]] static void abortForMemory() {
  if (!cleanup)
    throw std::bad_alloc();
  runActions();
  std::fprintf(stderr, "%sout of memory\n", cleanup->errorPrefix);
  _exit(1);
}

static void abortOnSignal(sigset_t signals) {
  int number;
  sigwait(&signals, &number);
  runActions();
  // Dying of the signal itself tells a shell to stop its script too.
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

void setUpProcess(const char *errorPrefix) {
  // An ignored SIGCHLD is inherited, and makes the kernel discard each child's exit status.
  std::signal(SIGCHLD, SIG_DFL);
  // A write past the limit on a file's size then fails as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);

  cleanup = new Cleanup{errorPrefix};
  // A forked copy must not remove its parent's files.
  pthread_atfork(nullptr, nullptr, [] { cleanup = nullptr; });
  std::set_new_handler(abortForMemory);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { abortForMemory(); });

  sigset_t signals;
  sigemptyset(&signals);
  for (int number : {SIGINT, SIGTERM, SIGHUP})
    if (struct sigaction now; sigaction(number, nullptr, &now) == 0 && now.sa_handler != SIG_IGN)
      sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(abortOnSignal, signals).detach();
}

std::unique_lock<std::recursive_mutex> deferAbort() {
  return cleanup ? std::unique_lock(cleanup->mutex) : std::unique_lock<std::recursive_mutex>();
}

OnAbort::OnAbort(std::function<void()> action) : action(std::move(action)) {
  if (auto deferred = deferAbort())
    cleanup->actions.push_back(&this->action);
}

OnAbort::~OnAbort() {
  if (auto deferred = deferAbort())
    std::erase(cleanup->actions, &action);
}

static void removeTree(const fs::path &path) {
  // A program that has just been killed may yet add or remove a file.
  std::error_code error;
  for (int attempt = 0; attempt < 5 && (attempt == 0 || error); ++attempt)
    fs::remove_all(path, error);
}

Temporary::Temporary(fs::path path)
    : path(std::move(path)), onAbort([this] { removeTree(this->path); }) {}

Temporary::~Temporary() { removeTree(path); }

fs::path makePrivateFolder(const std::string &prefix) {
  llvm::SmallString<128> parent;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  std::string folder = fs::absolute(fs::path(parent.c_str()) / (prefix + "-XXXXXX"));
  if (!mkdtemp(folder.data()))
    throw EnvironmentError("cannot make a temporary folder in " + std::string(parent) + ": " +
                           std::strerror(errno));
  return folder;
}

ScratchFolder::ScratchFolder() : ScratchFolder(deferAbort()) {}

ScratchFolder::ScratchFolder(std::unique_lock<std::recursive_mutex>)
    : folder(makePrivateFolder("tilec")) {}

} // namespace tilec
