#include "driver/cache.h"

#include "base/file.h"
#include "config/json.h"
#include "config/table.h"
#include "config/target.h"
#include "driver/process.h"
#include "driver/toolkit.h"
#include "driver/writing.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <cstring>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tilec {

namespace fs = std::filesystem;
using nlohmann::json;
using Clock = std::chrono::system_clock;

constexpr uint32_t defaultMebibytes = 256;

namespace {

/// The paths, besides those in the request's key, that a compile depended on.
struct Inputs {
  /// Those that are told by their contents, or by being absent.
  std::vector<std::string> own;
  /// Those that are many and seldom change, and are told by their size and time.
  std::vector<std::string> library;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inputs, own, library)

/// A lock on a folder, taken only if that needs no wait.
class TriedLock {
public:
  /// `kind` is LOCK_SH or LOCK_EX.
  TriedLock(const fs::path &folder, int kind)
      : descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC)),
        isBusy(flock(descriptor, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK) {}
  TriedLock(const TriedLock &) = delete;
  /// A forked child may have closed the descriptor, and have opened something else under its
  /// number.
  ~TriedLock() {
    if (getpid() == owner)
      close(descriptor);
  }

  const pid_t owner = getpid();
  const int descriptor;
  const bool isBusy;
};

} // namespace

/// Paths and messages are any bytes, which CBOR holds and JSON text does not.
static std::string encode(const json &value) {
  std::string bytes;
  json::to_cbor(value, bytes);
  return bytes;
}

static std::string keyOf(const json &value) {
  return llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(encode(value))), true);
}

static bool isKey(const std::string &name) {
  return name.size() == 32 && llvm::all_of(name, llvm::isHexDigit);
}

static json contentsOf(const fs::path &path) {
  std::error_code unreadable;
  fs::file_type type = fs::status(path, unreadable).type();
  return type == fs::file_type::regular ? json(readFile(path))
                                        : json(type == fs::file_type::directory);
}

/// Tells one version of a file from another, without reading it.
static json sizeAndTimeOf(const fs::path &file) {
  struct stat status{};
  stat(file.c_str(), &status);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

static json versionOf(const fs::path &tool) {
  std::error_code missing;
  return {fs::canonical(tool, missing).string(), sizeAndTimeOf(tool)};
}

static std::string variable(const char *name, const std::string &otherwise = "") {
  return llvm::sys::Process::GetEnv(name).value_or(otherwise);
}

static fs::path defaultCache() {
  if (std::string chosen = variable("TILEC_CACHE"); !chosen.empty())
    return chosen;
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    throw Error("there is no home folder to keep the cache in; name one in TILEC_CACHE");
  return fs::path(folder.c_str()) / "tilec";
}

static uintmax_t limitInBytes() {
  std::string text = variable("TILEC_CACHE_MIB");
  uint32_t mebibytes = defaultMebibytes;
  if (!text.empty() && !llvm::to_integer(text, mebibytes, 10))
    throw Error("TILEC_CACHE_MIB must be a whole number of mebibytes, not '" + text + "'");
  return uintmax_t{mebibytes} << 20;
}

/// Entries show a user's kernels, and are code that the user will run.
static void makePrivate(const fs::path &cache) {
  struct stat status;
  if (stat(cache.c_str(), &status) == 0 && (status.st_mode & 077) != 0 &&
      chmod(cache.c_str(), 0700) != 0 && status.st_uid != geteuid())
    throw Error(cache.string() + " is another user's; name a cache of your own in TILEC_CACHE");
}

CacheRequest::CacheRequest(const fs::path &file, const CompileOptions &options,
                           Alignments alignments)
    : source{fs::absolute(file), options.kernel, options.settings, {}} {
  for (const std::string &arch : options.archs)
    builds.push_back({Target::named(arch).arch,
                      options.config.empty() ? std::nullopt : std::optional(options.config),
                      alignments == Alignments::Both ? std::nullopt : std::optional(Sizes()),
                      alignments});
  folder = fs::absolute(options.cache.empty() ? defaultCache() : options.cache) / "v1" / key();
  makePrivate(folder.parent_path());
}

std::string CacheRequest::key() const {
  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName(variable("TILEC_CXX", "c++"));
  json request{versionOf(libraryPath()),
               versionOf(compiler ? *compiler : ""),
               versionOf(findPtxas()),
               versionOf(findLibdevice()),
               source.file.string(),
               readFile(source.file),
               contentsOf(ConfigTable::fileBeside(source.file)),
               source.kernel,
               source.settings};
  for (const char *name :
       {"CPATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS"})
    request.push_back(variable(name));
  for (const Build &build : builds)
    request.push_back(json::array({build.arch, build.config.value_or(""), build.alignments}));
  return keyOf(request);
}

static std::string contentsKey(const Inputs &inputs) {
  json contents = json::array();
  for (const std::string &path : inputs.own)
    contents.push_back(json::array({path, contentsOf(path)}));
  for (const std::string &path : inputs.library)
    contents.push_back(json::array({path, sizeAndTimeOf(path)}));
  return keyOf(contents);
}

static void collectControlsFiles(const json &config, std::vector<std::string> &files) {
  if (!config.is_object())
    return;
  for (const auto &[key, value] : config.items()) {
    if (key == "advanced_controls_file" && value.is_string())
      files.push_back(value);
    collectControlsFiles(value, files);
  }
}

static Inputs inputsOf(const Program &program, const std::vector<Build> &builds) {
  const Includes &includes = program.includes();
  std::set<fs::path> own = includes.alternatives();
  own.insert(includes.files.begin(), includes.files.end());
  Inputs inputs{{own.begin(), own.end()},
                {includes.libraryHeaders.begin(), includes.libraryHeaders.end()}};
  for (const Build &build : builds)
    for (const SizedConfig &each : program.configs({build.arch, build.config}))
      collectControlsFiles(parseEditedJson(each.config), inputs.own);
  return inputs;
}

/// It goes by the time of the last change of status, which a file that is moved into place has too.
static bool wasSavedSince(Clock::time_point start, const std::string &file) {
  struct stat status;
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  Clock::time_point time(std::chrono::seconds(status.st_ctim.tv_sec) +
                         std::chrono::nanoseconds(status.st_ctim.tv_nsec));
  return time >= start && time <= Clock::now();
}

static json checksumsIn(const fs::path &folder) {
  json checksums = json::object();
  for (const auto &file : fs::directory_iterator(folder))
    if (file.path().filename() != "record")
      checksums[file.path().filename()] = checksum(readFile(file));
  return checksums;
}

/// Keeps the entry that this thread opened last from being evicted.
static thread_local std::optional<TriedLock> inUse;

std::optional<PartlyCompiled> openCacheEntry(const fs::path &entry) try {
  if (inUse.emplace(entry, LOCK_SH).isBusy)
    return std::nullopt;
  json record = json::from_cbor(readFile(entry / "record"));
  if (record.at("checksums") != checksumsIn(entry))
    return std::nullopt;
  // Eviction goes by this time.
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
  PartlyCompiled found{{entry, record.at("kernel"), record.at("remarks"), true}, {}};
  for (Variant &variant : Manifest::parse(record.at("deferred"), entry).variants) {
    variant.isDeferred = true;
    found.deferred.push_back({variant, record.at("traces").at(found.deferred.size())});
  }
  return found;
} catch (const std::exception &) {
  return std::nullopt;
}

std::optional<PartlyCompiled> CacheRequest::lookUp() const try {
  inUse.reset();
  return openCacheEntry(folder / contentsKey(json::from_cbor(readFile(folder / "inputs"))));
} catch (const std::exception &) {
  return std::nullopt;
}

/// The variants that a request for only the first of each target has left out.
static Manifest deferredOf(const Program &program, const std::vector<Build> &builds,
                           const Manifest &compiled) {
  Manifest deferred{compiled.kernel, {}};
  for (const Build &build : builds) {
    if (build.alignments != Alignments::Aligned)
      continue;
    // What the compiled variant assumes of sizes and strides, the others do too.
    Variant next = *std::ranges::find(compiled.variants, build.arch, &Variant::arch);
    next.launches.clear();
    auto add = [&](const SizedConfig &each) {
      next.name = "deferred-" + std::to_string(deferred.variants.size());
      next.conditions = each.conditions;
      next.config = each.config;
      deferred.variants.push_back(next);
    };
    llvm::for_each(llvm::drop_end(program.configs({build.arch, build.config})), add);
    next.alignment = 1;
    next.assumptions.clear();
    for (const auto &[conditions, config] : program.generalConfigs({build.arch, build.config}))
      add({conditions, parseEditedJson(config).dump()});
  }
  return deferred;
}

Compiled withCachedTrace(const std::string &ir,
                         const std::function<Compiled(const fs::path &)> &compile) {
  const fs::path file = fs::absolute(defaultCache()) / "v1" / keyOf(ir) / "kernel.mlir";
  fs::create_directories(file.parent_path());
  makePrivate(file.parent_path().parent_path());
  makePrivate(file.parent_path());
  const TriedLock againstEviction(file.parent_path(), LOCK_SH);
  if (contentsOf(file) != ir) {
    replaceFile(file, ir);
    makePrivate(file);
  }
  return compile(file);
}

fs::path CacheRequest::compileEntry() const {
  Temporary staging(folder / "staging");
  fs::remove_all(staging.path);
  Clock::time_point start = Clock::now();
  std::vector<std::string> remarks;
  Program program(source, [&](const std::string &remark) { remarks.push_back(remark); });
  const Manifest deferred = deferredOf(program, builds, program.compile(staging.path, builds));
  json traces = json::array();
  for (const Variant &variant : deferred.variants)
    traces.push_back(program.traceFor(variant.config));
  replaceFile(staging.path / "record", encode({{"kernel", deferred.kernel},
                                               {"remarks", remarks},
                                               {"deferred", deferred.json()},
                                               {"traces", traces},
                                               {"checksums", checksumsIn(staging.path)}}));

  Inputs inputs = inputsOf(program, builds);
  std::string name = contentsKey(inputs);
  // If a file was saved meanwhile, there is no telling which text was compiled. Such a result goes
  // under a key that no later call will ask for.
  auto wasSaved = [&](const std::string &file) { return wasSavedSince(start, file); };
  if (llvm::any_of(inputs.own, wasSaved) || llvm::any_of(inputs.library, wasSaved) ||
      key() != folder.filename())
    name = keyOf({name, start.time_since_epoch().count()});

  replaceFile(folder / "inputs", encode(inputs));
  // One that is whole may be in use.
  if (!openCacheEntry(folder / name)) {
    fs::remove_all(folder / name);
    fs::rename(staging.path, folder / name);
    openCacheEntry(folder / name);
  }
  return folder / name;
}

/// What a folder holds. Other processes are adding and removing, so one that has gone is empty.
static std::vector<fs::path> childrenOf(const fs::path &folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error))
    children.push_back(*each);
  return children;
}

/// Whole blocks are counted, as `du` does, unless the file system packs a file into less.
static uintmax_t bytesUnder(const fs::path &path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  uintmax_t bytes = std::max<uintmax_t>(status.st_size, status.st_blocks * S_BLKSIZE);
  if (S_ISDIR(status.st_mode))
    for (const fs::path &child : childrenOf(path))
      bytes += bytesUnder(child);
  return bytes;
}

/// Removes the entries that were used longest ago, but none that is being compiled or loaded.
static void evict(const fs::path &cache, uintmax_t limit) {
  uintmax_t bytes = bytesUnder(cache);
  if (bytes <= limit)
    return;
  std::error_code ignored;
  auto isEntry = [&](const fs::path &path) {
    return fs::is_directory(fs::symlink_status(path, ignored));
  };
  // A request's own time stands for what a killed compile has left in it.
  std::multimap<fs::file_time_type, std::pair<fs::path, fs::path>> oldestFirst;
  for (const fs::path &request : childrenOf(cache)) {
    if (!isEntry(request) || !isKey(request.filename().string()))
      continue;
    oldestFirst.insert({fs::last_write_time(request, ignored), {request, {}}});
    for (const fs::path &entry : childrenOf(request))
      if (isEntry(entry))
        oldestFirst.insert({fs::last_write_time(entry, ignored), {request, entry}});
  }
  for (const auto &[request, entry] : llvm::make_second_range(oldestFirst)) {
    if (bytes <= limit)
      return;
    TriedLock compiling(request, LOCK_EX), loading(entry, LOCK_EX);
    if (compiling.isBusy || loading.isBusy)
      continue;
    uintmax_t before = bytesUnder(request);
    fs::remove_all(entry, ignored);
    if (llvm::none_of(childrenOf(request), isEntry))
      fs::remove_all(request, ignored);
    bytes = bytes + bytesUnder(request) - std::min(bytes, before);
  }
}

fs::path CacheRequest::fill() const {
  uintmax_t limit = limitInBytes();
  fs::path entry;
  {
    FolderLock lock(folder);
    // Whoever held the lock may have been compiling this very kernel.
    if (std::optional<PartlyCompiled> found = lookUp())
      return found->folder;
    entry = compileEntry();
  }
  evict(folder.parent_path(), limit);
  return entry;
}

} // namespace tilec
