// Which headers a kernel includes is known only once it has been compiled, so there are two keys:
//
//   v1/REQUEST/        all that is known beforehand: the tools, the file, its table, the options
//     inputs           the other files that the latest compile read
//     CONTENTS/        what those files held; a compiled folder, with a record of its own
//     staging/         a compile under way, or one that was killed
//
// A compile holds a lock on REQUEST, which dies with it, and publishes by renaming. A reader takes
// no lock, and trusts an entry only if every file matches the record.
#include "tilec/compiler.h"

#include "config/json.h"
#include "config/table.h"
#include "config/target.h"
#include "driver/process.h"
#include "driver/program.h"
#include "driver/toolkit.h"
#include "runtime/device.h"
#include "runtime/file.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <mutex>

namespace tilec {

namespace fs = std::filesystem;
using nlohmann::json;

/// Paths and messages are any bytes, which CBOR holds and JSON text does not.
static std::string encode(const json &value) {
  std::string bytes;
  json::to_cbor(value, bytes);
  return bytes;
}

static std::string keyOf(const json &value) {
  return llvm::toHex(llvm::BLAKE3::hash<16>(llvm::arrayRefFromStringRef(encode(value))), true);
}

static json contentsOf(const fs::path &file) {
  return fs::is_regular_file(file) ? json(readFile(file)) : json();
}

/// Tells one build of a tool from another, without reading its megabytes.
static json stampOf(const fs::path &tool) {
  std::error_code missing;
  return {fs::canonical(tool, missing).string(), fs::file_size(tool, missing),
          fs::last_write_time(tool, missing).time_since_epoch().count()};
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

static std::vector<Build> buildsOf(const CompileOptions &options) {
  std::vector<std::string> archs = options.archs.empty() ? gpuArchs() : options.archs;
  if (archs.empty())
    archs = {"sm_100a"};
  std::vector<Build> builds;
  builds.reserve(archs.size());
  for (const std::string &arch : archs)
    builds.push_back({Target::named(arch).arch,
                      options.config.empty() ? std::nullopt : std::optional(options.config)});
  return builds;
}

static std::string requestKey(const Source &source, const std::vector<Build> &builds) {
  llvm::ErrorOr<std::string> compiler = llvm::sys::findProgramByName(variable("TILEC_CXX", "c++"));
  json request{stampOf(libraryPath()),
               stampOf(compiler ? *compiler : ""),
               stampOf(findPtxas()),
               stampOf(findLibdevice()),
               source.file.string(),
               readFile(source.file),
               contentsOf(ConfigTable::fileBeside(source.file)),
               source.kernel,
               source.settings};
  for (const char *name : {"CPATH", "CPLUS_INCLUDE_PATH"})
    request.push_back(variable(name));
  // The host compiler does not list these among a kernel's headers, as they are the system's.
  std::map<std::string, json> headers;
  for (const auto &header :
       fs::recursive_directory_iterator(libraryPath().parent_path() / "../include/tilec"))
    headers[header.path()] = contentsOf(header);
  request.push_back(headers);
  for (const Build &build : builds)
    request.push_back(json::array({build.arch, build.config.value_or("")}));
  return keyOf(request);
}

static std::string contentsKey(const std::vector<std::string> &inputs) {
  json contents = json::array();
  for (const std::string &input : inputs)
    contents.push_back(json::array({input, contentsOf(input)}));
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

static json checksumsIn(const fs::path &folder) {
  json checksums = json::object();
  for (const auto &file : fs::directory_iterator(folder))
    if (file.path().filename() != "record")
      checksums[file.path().filename()] = checksum(readFile(file));
  return checksums;
}

/// Absent if it is not there or not whole, for whatever reason: it is then compiled again.
static std::optional<Compiled> openEntry(const fs::path &entry) try {
  json record = json::from_cbor(readFile(entry / "record"));
  if (record.at("checksums") != checksumsIn(entry))
    return std::nullopt;
  return Compiled{entry, record.at("kernel"), record.at("remarks"), true};
} catch (const std::exception &) {
  return std::nullopt;
}

static std::optional<Compiled> lookUp(const fs::path &request) try {
  return openEntry(request / contentsKey(json::from_cbor(readFile(request / "inputs"))));
} catch (const std::exception &) {
  return std::nullopt;
}

static Compiled compileInto(const fs::path &request, const Source &source,
                            const std::vector<Build> &builds) {
  // Recovery from a crash of the compiler is switched on and off for the whole process.
  static std::mutex oneAtATime;
  std::lock_guard lock(oneAtATime);

  fs::path staging = request / "staging";
  fs::remove_all(staging);
  auto start = fs::file_time_type::clock::now();
  Compiled compiled;
  Program program(source, [&](const std::string &remark) { compiled.remarks.push_back(remark); });
  compiled.kernel = program.compile(staging, builds).kernel;
  replaceFile(staging / "record", encode({{"kernel", compiled.kernel},
                                          {"remarks", compiled.remarks},
                                          {"checksums", checksumsIn(staging)}}));

  std::vector<std::string> inputs(program.files().begin(), program.files().end());
  for (const Build &build : builds)
    collectControlsFiles(parseEditedJson(program.config(build)), inputs);
  std::string key = contentsKey(inputs);
  // If a file was saved meanwhile, there is no telling which text was compiled. Such a result goes
  // under a key that no later call will ask for.
  auto wasSaved = [&, end = fs::file_time_type::clock::now()](const std::string &input) {
    std::error_code missing;
    auto time = fs::last_write_time(input, missing);
    return time >= start && time <= end;
  };
  if (llvm::any_of(inputs, wasSaved) || requestKey(source, builds) != request.filename())
    key = keyOf({key, start.time_since_epoch().count()});

  compiled.folder = request / key;
  // One that is whole may be in use.
  if (!openEntry(compiled.folder)) {
    fs::remove_all(compiled.folder);
    fs::rename(staging, compiled.folder);
  }
  fs::remove_all(staging);
  replaceFile(request / "inputs", encode(inputs));
  return compiled;
}

Compiled compile(const fs::path &file, const CompileOptions &options) try {
  Source source{fs::absolute(file), options.kernel, options.settings, {}};
  std::vector<Build> builds = buildsOf(options);
  fs::path request = fs::absolute(options.cache.empty() ? defaultCache() : options.cache) / "v1" /
                     requestKey(source, builds);
  if (std::optional<Compiled> found = lookUp(request))
    return *found;
  FolderLock lock(request);
  // Whoever held the lock may have been compiling this very kernel.
  if (std::optional<Compiled> found = lookUp(request))
    return *found;
  return compileInto(request, source, builds);
} catch (const InternalError &bug) {
  throw CompileError(std::string("internal error, please report it: ") + bug.what());
} catch (const std::exception &error) {
  throw CompileError(error.what());
}

} // namespace tilec
