#include "driver/process.h"

#include "driver/program.h"
#include "runtime/file.h"

#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <csignal>
#include <dlfcn.h>
#include <fcntl.h>
#include <future>
#include <sys/file.h>
#include <unistd.h>

namespace tilec {

ScratchFolder::ScratchFolder() {
  llvm::SmallString<128> path;
  if (std::error_code error = llvm::sys::fs::createUniqueDirectory("tilec", path))
    throw Error("cannot make a temporary folder: " + error.message());
  folder = path.c_str();
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

FolderLock::FolderLock(const std::filesystem::path &folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    throw Error("cannot make the folder " + folder.string() + ": " + error.message());
  descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  llvm::sys::RetryAfterSignal(-1, flock, descriptor, LOCK_EX);
}

FolderLock::~FolderLock() {
  // Closing alone would leave it locked for as long as a forked child holds a copy.
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

Outcome runProgram(const std::vector<std::string> &command, const ScratchFolder &scratch,
                   unsigned seconds, unsigned megabytes) {
  std::string log = scratch / "output.txt";
  replaceFile(log, "");
  Outcome outcome;
  llvm::sys::ProcessInfo child =
      llvm::sys::ExecuteNoWait(command.front(), llvm::to_vector_of<llvm::StringRef>(command),
                               std::nullopt, {"", log, log}, megabytes, &outcome.failure);
  if (child.Pid == llvm::sys::ProcessInfo::InvalidPid)
    return {-1, outcome.failure, ""};
  // LLVM's own time limit is a SIGALRM, which belongs to the application and may reach any thread.
  std::future<int> status = std::async(std::launch::async, [&] {
    return llvm::sys::Wait(child, std::nullopt, &outcome.failure).ReturnCode;
  });
  bool timedOut =
      seconds && status.wait_for(std::chrono::seconds(seconds)) == std::future_status::timeout;
  if (timedOut)
    kill(child.Pid, SIGKILL);
  outcome.status = status.get();
  if (timedOut)
    outcome.failure = "Child timed out";
  outcome.output = llvm::StringRef(readFile(log)).rtrim();
  return outcome;
}

std::filesystem::path libraryPath() {
  Dl_info info;
  dladdr(reinterpret_cast<void *>(&libraryPath), &info);
  return std::filesystem::canonical(info.dli_fname);
}

void replaceFile(const std::filesystem::path &file, std::string_view contents) {
  llvm::SmallString<128> temporary;
  int descriptor;
  // The folder's name may hold a '%', so the pattern is filled in apart from it.
  llvm::sys::fs::createUniquePath(".%%%%%%%%.tmp", temporary, /*MakeAbsolute=*/false);
  std::string beside = file.string() + temporary.c_str();
  std::error_code error =
      llvm::sys::fs::openFileForWrite(beside, descriptor, llvm::sys::fs::CD_CreateNew);
  if (!error) {
    llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
    stream << contents;
    stream.close();
    error = stream.error();
    stream.clear_error();
  }
  if (!error)
    error = llvm::sys::fs::rename(beside, file.string());
  if (error) {
    std::remove(beside.c_str());
    throw Error("cannot write " + file.string() + ": " + error.message());
  }
}

} // namespace tilec
