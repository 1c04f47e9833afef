// `tilec::compile` looks in the cache itself, and leaves a miss to a process of tilec-worker. The
// application then never runs LLVM, which cannot be interrupted, aborts when memory runs out, and
// holds locks that a fork would leave locked. Nor does it matter what it does with SIGCHLD.
#include "tilec/compiler.h"

#include "driver/cache.h"
#include "driver/process.h"
#include "emulator/fork.h"
#include "runtime/device.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tilec {

namespace fs = std::filesystem;
using llvm::StringRef;
using nlohmann::json;

/// The worker prints this and its reply last, after whatever the kernel has printed.
constexpr const char *replyLabel = "tilec-worker replies ";

/// Paths and messages are any bytes, so they travel as CBOR in hexadecimal digits.
static std::string pack(const json &message) { return llvm::toHex(json::to_cbor(message)); }

static json unpack(StringRef digits) { return json::from_cbor(llvm::fromHex(digits)); }

static json serve(const json &request) try {
  // A caller that is killed takes its compile with it, unless it died before this was asked for.
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != request.at("caller"))
    throw Error("the caller has gone");
  // Ctrl-C is for the caller to act on. This discards one that came while the worker was starting.
  std::signal(SIGINT, SIG_IGN);
  setUpProcess("");
  // This makes all that goes into the cache private.
  umask(077);
  CompileOptions options{request.at("kernel"), request.at("archs"), request.at("settings"),
                         request.at("config"), request.at("cache").get<std::string>()};
  CacheRequest cached(request.at("file").get<std::string>(), options, request.at("alignments"));
  return {{"entry", cached.fill().string()}};
} catch (const InternalError &bug) {
  return {{"error", std::string("internal error, please report it: ") + bug.what()}};
} catch (const std::system_error &error) {
  return {{"error", EnvironmentError(error).what()}};
} catch (const std::exception &error) {
  return {{"error", error.what()}};
}

int workerMain(int argc, char **argv) {
  if (argc != 2) {
    std::fputs("tilec-worker is run by tilec::compile; use the command tilec instead\n", stderr);
    return 2;
  }
  std::printf("%s%s\n", replyLabel, pack(serve(unpack(argv[1]))).c_str());
  return 0;
}

/// Gives the folder of the entry.
static fs::path fillInWorker(const fs::path &file, const CompileOptions &options,
                             Alignments alignments) {
  json request{{"caller", getpid()},           {"file", file.string()},
               {"kernel", options.kernel},     {"archs", options.archs},
               {"settings", options.settings}, {"config", options.config},
               {"alignments", alignments},     {"cache", options.cache.string()}};
  Outcome outcome =
      runDetached({installedPath("bin/tilec-worker"), pack(request)}, options.interrupted);
  auto [printed, digits] = StringRef(outcome.output).rsplit(replyLabel);
  if (digits.empty())
    throw Error("the compiler " + outcome.ending() + (printed.empty() ? "" : ": " + printed.str()));
  std::fwrite(printed.data(), 1, printed.size(), stderr);
  json reply = unpack(digits);
  if (reply.contains("error"))
    throw Error(reply["error"].get<std::string>());
  return reply.at("entry").get<std::string>();
}

/// A fork in the middle of the search for the CUDA driver makes the child's next `dlopen` crash.
static std::mutex findingDriver;
[[maybe_unused]] static const bool isForkSafe = holdAcrossFork<findingDriver>();

static std::vector<std::string> defaultArchs() {
  std::lock_guard lock(findingDriver);
  std::vector<std::string> archs = gpuArchs();
  return archs.empty() ? std::vector<std::string>{"sm_100a"} : archs;
}

static PartlyCompiled findOrCompile(const fs::path &file, const CompileOptions &given,
                                    Alignments alignments) try {
  CompileOptions options = given;
  if (options.archs.empty())
    options.archs = defaultArchs();
  if (std::optional<PartlyCompiled> found = CacheRequest(file, options, alignments).lookUp())
    return *found;
  // In a very small cache, another process may evict the entry before this one has opened it.
  for (int attempt = 0; attempt < 5; ++attempt) {
    if (auto compiled = openCacheEntry(fillInWorker(file, options, alignments))) {
      compiled->wasCached = false;
      return *compiled;
    }
  }
  throw Error("the compiled kernel keeps disappearing from the cache");
} catch (const std::exception &error) {
  throw CompileError(error.what());
}

Compiled compile(const fs::path &file, const CompileOptions &options) {
  return findOrCompile(file, options, Alignments::Both);
}

PartlyCompiled compileFirst(const fs::path &file, const CompileOptions &options) {
  return findOrCompile(file, options, Alignments::Aligned);
}

Compiled compileDeferred(const DeferredVariant &variant, std::function<bool()> interrupted) try {
  const Variant &wanted = variant.placeholder;
  const CompileOptions options{
      .archs = {wanted.arch}, .config = wanted.config, .interrupted = std::move(interrupted)};
  return withCachedTrace(variant.ir, [&](const fs::path &file) -> Compiled {
    return findOrCompile(file, options,
                         wanted.alignment > 1 ? Alignments::Aligned : Alignments::General);
  });
} catch (const std::exception &error) {
  throw CompileError(error.what());
}

} // namespace tilec
