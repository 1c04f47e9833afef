// Each case is a `tilec check` in a process of its own, so that one which hangs or faults, and so
// spoils its CUDA context, costs no other.
#include "base/file.h"
#include "common.h"
#include "config/json.h"
#include "config/target.h"
#include "driver/process.h"
#include "driver/toolkit.h"
#include "runner.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/ThreadPool.h>

namespace tilec::cli {

using llvm::formatv;
using llvm::outs;
using Command = std::vector<std::string>;

namespace {

struct Case {
  std::string name;
  /// The kernel and its config, as a command's arguments.
  Command source;
  /// The settings to check it at, and to time it at. It is not timed if those are empty.
  std::string checked, timed;
};

} // namespace

static bool offers(const Target &target, const std::string &feature) {
  if (!llvm::is_contained({"", "tma", "clusters"}, feature))
    throw Error("a case needs '" + feature + "', which is neither tma nor clusters");
  return feature.empty() || (feature == "tma" ? target.hasTma : target.hasClusters);
}

static std::vector<Case> readCases(const std::filesystem::path &file, const Target &target) {
  std::vector<Case> cases;
  try {
    for (const nlohmann::json &entry : parseEditedJson(readFile(file))) {
      std::filesystem::path kernels = file.parent_path() / entry.at("file").get<std::string>();
      Command source{std::filesystem::absolute(kernels).lexically_normal()};
      if (entry.contains("kernel"))
        source.push_back("--kernel=" + entry.at("kernel").get<std::string>());
      if (entry.contains("config"))
        source.push_back("--config=" + entry.at("config").dump());
      if (offers(target, entry.value("needs", "")))
        cases.push_back({entry.at("name"), source, entry.at("set"), entry.value("time", "")});
    }
  } catch (const nlohmann::json::exception &error) {
    throw Error(file.string() + " is not a list of cases: " + error.what());
  }
  return cases;
}

static Outcome attempt(const Command &command, unsigned seconds) {
  try {
    return runProgram(command, ScratchFolder(), seconds);
  } catch (const Error &error) {
    return {.output = error.what()};
  }
}

/// Says whether the command succeeded.
static bool report(const Case &subject, const Command &command, const Outcome &outcome) {
  outs() << (outcome.succeeded() ? "ok      "
             : outcome.timedOut  ? "HUNG    "
                                 : "FAILED  ")
         << subject.name << "\n";
  if (!outcome.succeeded()) {
    auto quoted = [](llvm::StringRef word) {
      return "'" + llvm::join(llvm::split(word, '\''), "'\\''") + "'";
    };
    outs() << "  $ " << llvm::join(llvm::map_range(command, quoted), " ") << "\n";
    for (llvm::StringRef line : llvm::split(outcome.output, '\n'))
      outs() << "  " << line << "\n";
  }
  outs().flush();
  return outcome.succeeded();
}

static void describeMachine(const Device &device, const Target &target) {
  std::string version = attempt({findPtxas(), "--version"}, 0).output;
  llvm::StringRef release = llvm::StringRef(version).split("release ").second.split('\n').first;
  outs() << formatv("tilec {0}\ndevice: {1}\ntarget: {2}\nptxas: {3}\n\n", TILEC_VERSION,
                    device.name(), target.arch, release);
}

int selftest(const Options &options) {
  if (options.device == DeviceChoice::Reference)
    throw UsageError("selftest compares the GPU or the emulator with the reference evaluator");
  std::unique_ptr<Device> device = openDevice(options.device, namedArch(options));
  const Target &target = Target::named(buildFor(options, *device, {}).arch);
  bool isGpu = device->codeExtension() == "cubin";
  std::vector<Case> cases = readCases(
      options.cases.value_or(installedPath("share/tilec/kernels/selftest/cases.json")), target);
  describeMachine(*device, target);

  auto commandFor = [&](const char *verb, const Case &subject, const std::string &settings) {
    Command command{installedPath("bin/tilec"), verb, isGpu ? "--device=gpu" : "--device=emulator",
                    "--arch=" + target.arch};
    if (!settings.empty())
      command.push_back("--set=" + settings);
    llvm::append_range(command, subject.source);
    return command;
  };
  // Each process has a CUDA context, which takes some hundred megabytes of the GPU's memory.
  constexpr unsigned mostAtOnce = 8;
  llvm::DefaultThreadPool pool(llvm::optimal_concurrency(mostAtOnce));
  std::vector<std::shared_future<Outcome>> outcomes;
  outcomes.reserve(cases.size());
  for (const Case &subject : cases)
    outcomes.push_back(
        pool.async(attempt, commandFor("check", subject, subject.checked), options.timeout));
  size_t failures = 0;
  for (auto [subject, outcome] : llvm::zip(cases, outcomes))
    failures += !report(subject, commandFor("check", subject, subject.checked), outcome.get());

  for (const Case &subject : cases) {
    if (!isGpu || subject.timed.empty())
      continue;
    Command command = commandFor("bench", subject, subject.timed);
    if (Outcome outcome = attempt(command, options.timeout); outcome.succeeded())
      outs() << "time    " << outcome.output << "\n";
    else
      failures += !report(subject, command, outcome);
  }
  outs() << formatv("\n{0} cases, {1} failed\n", cases.size(), failures);
  return failures ? 1 : 0;
}

} // namespace tilec::cli
