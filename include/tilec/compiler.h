// Compiles a kernel while a program runs, or finds it in a cache on disk.
//
//   tilec::Compiled matmul = tilec::compile("matmul.cpp", {.archs = {"sm_90a"}});
//   tilec_load(matmul.folder.c_str(), NULL, NULL, TILEC_GPU, &kernel);
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace tilec {

/// What `tilec compile` would print, such as "file:line: error: ...".
class CompileError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The first four are as `tilec compile` takes them.
struct CompileOptions {
  /// May be empty if the file has one kernel.
  std::string kernel = {};
  /// If empty, the targets of this machine's GPUs, or sm_100a where there is none.
  std::vector<std::string> archs = {};
  /// Sizes and options, by name.
  std::map<std::string, std::string> settings = {};
  /// As JSON. If empty, the kernel's table applies, and failing that the defaults.
  std::string config = {};
  /// If empty, $TILEC_CACHE, or else `tilec` in $XDG_CACHE_HOME or ~/.cache.
  std::filesystem::path cache = {};
  /// If set, the calling thread asks it many times a second, and gives up once it says true.
  std::function<bool()> interrupted = {};
};

struct Compiled {
  /// A compiled folder in the cache, which holds this kernel alone and does not change. It stays
  /// at least until this thread compiles again or ends; after that, a full cache may evict it.
  std::filesystem::path folder;
  std::string kernel;
  /// Each is "file:line: remark: ...". The cache keeps them.
  std::vector<std::string> remarks;
  bool wasCached = false;
};

/// Throws CompileError. Any number of threads and processes may call it at once.
Compiled compile(const std::filesystem::path &file, const CompileOptions &options = {});

} // namespace tilec
