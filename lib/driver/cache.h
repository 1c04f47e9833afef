// The cache of compiled folders. Which headers a kernel includes is known only once it has been
// compiled, so there are two keys:
//
//   v1/REQUEST/        all that is known beforehand: the tools, the file, its table, the options
//     inputs           the other paths that the latest compile depended on
//     CONTENTS/        what those held; an entry, which is a compiled folder with a record
//     staging/         a compile under way, or one that was killed
//   v1/TRACE/          a traced kernel, which is the file of the requests for its deferred variants
//
// A compile holds a lock on REQUEST, which dies with it, and publishes by renaming. A reader waits
// for no lock, and trusts an entry only if every file matches the record.
#pragma once

#include "driver/lazy.h"
#include "driver/program.h"

namespace tilec {

/// One kernel's place in the cache.
class CacheRequest {
public:
  /// `options` must name the targets. Throws Error if the cache is another user's.
  /// With any `alignments` but both, it is for a single variant of each target.
  CacheRequest(const std::filesystem::path &file, const CompileOptions &options,
               Alignments alignments);

  /// The entry for the files as they are now, if there is one.
  std::optional<PartlyCompiled> lookUp() const;

  /// Compiles the kernel unless another process does so first, and then evicts entries until the
  /// cache is within its limit. Gives the entry's folder.
  std::filesystem::path fill() const;

private:
  std::string key() const;
  std::filesystem::path compileEntry() const;

  Source source;
  std::vector<Build> builds;
  std::filesystem::path folder;
};

/// Absent if it is not there or not whole, for whatever reason. The entry that a thread opened last
/// is not evicted, so that it can be loaded.
std::optional<PartlyCompiled> openCacheEntry(const std::filesystem::path &entry);

/// Puts `hl` IR in the default cache, under a name that its text decides, and calls `compile` with
/// the file, which is not evicted meanwhile.
Compiled withCachedTrace(const std::string &ir,
                         const std::function<Compiled(const std::filesystem::path &)> &compile);

} // namespace tilec
