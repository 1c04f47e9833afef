#include "driver/writing.h"

#include "driver/errors.h"

#include <llvm/Support/Errno.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

#include <cstring>
#include <fcntl.h>
#include <ranges>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tilec {

namespace fs = std::filesystem;

FolderLock::FolderLock(const fs::path &folder) {
  // The holder before this one may remove the folder, and a lock on that keeps nobody out.
  for (bool isGone = true; isGone;) {
    close(descriptor);
    try {
      make(folder);
    } catch (const Error &) {
      removeUnused();
      throw;
    }
    descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
    isGone = descriptor < 0 && errno == ENOENT;
    llvm::sys::RetryAfterSignal(-1, flock, descriptor, LOCK_EX);
    if (struct stat locked, named; fstat(descriptor, &locked) == 0)
      isGone = stat(folder.c_str(), &named) != 0 || locked.st_ino != named.st_ino;
  }
}

FolderLock::~FolderLock() {
  removeUnused();
  // Closing alone would leave it locked for as long as a forked child holds a copy.
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

void FolderLock::make(const fs::path &folder) {
  auto deferred = deferAbort();
  fs::path partial;
  for (const fs::path &name : folder) {
    partial /= name;
    std::error_code unreadable;
    if (fs::is_directory(partial, unreadable))
      continue;
    if (mkdir(partial.c_str(), 0777) == 0)
      made.push_back(partial);
    else if (int error = errno; !fs::is_directory(partial, unreadable))
      throw EnvironmentError("cannot make the folder " + folder.string() + ": " +
                             std::strerror(error));
  }
}

void FolderLock::removeUnused() {
  for (const fs::path &folder : std::views::reverse(made))
    rmdir(folder.c_str());
}

[[noreturn]] static void cannotWrite(const fs::path &file, const std::string &cause) {
  throw EnvironmentError("cannot write " + file.string() + ": " + cause);
}

/// Where a chain of symbolic links ends, whether or not a file is there.
static fs::path targetOf(fs::path file) {
  while (fs::is_symlink(file))
    file = file.parent_path() / fs::read_symlink(file);
  return file;
}

static fs::path draftFor(const fs::path &target) {
  // The folder's name may hold a '%', so the pattern is filled in apart from it.
  llvm::SmallString<32> name;
  llvm::sys::fs::createUniquePath(".tilec-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  return target.parent_path() / name.c_str();
}

FileBatch::Entry::Entry(const fs::path &target) : target(target), draft(draftFor(target)) {}

void FileBatch::add(const fs::path &file, std::string_view contents) {
  struct stat old;
  bool exists = stat(file.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    cannotWrite(file, "it is not a plain file");
  // A rename would take no notice of a file's own permissions.
  if (exists ? access(file.c_str(), W_OK) != 0 : errno != ENOENT)
    cannotWrite(file, std::strerror(errno));

  int descriptor;
  {
    auto deferred = deferAbort();
    const Entry &entry = entries.emplace_back(targetOf(file));
    descriptor = open(entry.draft.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      exists ? 0600 : 0666);
    if (descriptor < 0)
      cannotWrite(file, std::strerror(errno));
  }
  if (exists) {
    // Only root can give a file away, but a member can keep its group. If even that fails, the
    // permissions of the old group must not pass to another.
    bool keepsGroup =
        fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, -1, old.st_gid) == 0;
    fchmod(descriptor, old.st_mode & (keepsGroup ? 0777 : 0707));
  }
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  if (std::error_code error = stream.error()) {
    stream.clear_error();
    cannotWrite(file, error.message());
  }
}

void FileBatch::commit() {
  auto deferred = deferAbort();
  std::vector<fs::path> created;
  for (const Entry &entry : entries) {
    bool isNew = access(entry.target.c_str(), F_OK) != 0;
    // On a full disk, even a new name may find no room in its folder.
    if (std::rename(entry.draft.path.c_str(), entry.target.c_str()) != 0) {
      int error = errno;
      for (const fs::path &file : created)
        unlink(file.c_str());
      cannotWrite(entry.target, std::strerror(error));
    }
    if (isNew)
      created.push_back(entry.target);
  }
  entries.clear();
}

void replaceFile(const fs::path &file, std::string_view contents) {
  FileBatch batch;
  batch.add(file, contents);
  batch.commit();
}

} // namespace tilec
