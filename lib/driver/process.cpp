#include "driver/process.h"

#include "driver/program.h"
#include "runtime/file.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <dlfcn.h>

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

Outcome runProgram(const std::vector<std::string> &command, const ScratchFolder &scratch,
                   unsigned seconds, unsigned megabytes) {
  std::string log = scratch / "output.txt";
  replaceFile(log, "");
  Outcome outcome;
  outcome.status =
      llvm::sys::ExecuteAndWait(command.front(), llvm::to_vector_of<llvm::StringRef>(command),
                                std::nullopt, {"", log, log}, seconds, megabytes, &outcome.failure);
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
