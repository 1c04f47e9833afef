// Writes files so that a failure changes nothing, and a reader never sees half of one.
#pragma once

#include "driver/cleanup.h"

#include <list>

namespace tilec {

/// Keeps other holders out of a folder, in any process, until its scope or its process ends. It
/// makes the folder and any missing parent, and removes those again if they are left empty.
class FolderLock {
public:
  explicit FolderLock(const std::filesystem::path &folder);
  FolderLock(const FolderLock &) = delete;
  ~FolderLock();

private:
  void make(const std::filesystem::path &folder);
  void removeUnused();

  /// Outermost first.
  std::vector<std::filesystem::path> made;
  OnAbort onAbort{[this] { removeUnused(); }};
  int descriptor = -1;
};

/// Replaces several files, or none. A file keeps its mode and owner, and a symbolic link stays and
/// has its target replaced.
class FileBatch {
public:
  /// Writes the contents beside the file. Throws EnvironmentError if there is no room, or if the
  /// file is read-only or not a plain file.
  void add(const std::filesystem::path &file, std::string_view contents);
  /// Puts the files in place, in the order that they were added.
  void commit();

private:
  struct Entry {
    explicit Entry(const std::filesystem::path &target);

    std::filesystem::path target;
    Temporary draft;
  };

  std::list<Entry> entries;
};

/// A batch of one file.
void replaceFile(const std::filesystem::path &file, std::string_view contents);

} // namespace tilec
