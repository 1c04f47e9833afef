#include "base/file.h"
#include "common.h"
#include "config/config.h"
#include "config/table.h"
#include "driver/writing.h"
#include "expectation.h"
#include "runner.h"
#include "tuner/search.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Threading.h>
#include <llvm/Support/xxhash.h>

#include <unistd.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using tuner::Trial;

namespace {

struct Card {
  std::string name, arch;
};

/// Tunes a kernel at one shape.
class Tuning {
public:
  Tuning(const Options &options, const Card &card);
  /// Throws Error if nothing could be timed.
  void run(const fs::path &journalFile);

  /// Candidates that the compiler got wrong, or crashed on.
  int bugs = 0;

private:
  std::string compile(Trial &trial);
  void checkAndTime(const std::string &key, Trial &trial);
  void show(const Trial &trial, const Trial *best);

  const Options &options;
  const Card &card;
  Inputs inputs;
  Program program;
  Sizes sizes;
  Expectation expectation;
  ScratchFolder scratch;
  /// Opened only in the worker process.
  std::unique_ptr<Device> device;
  int tried = 0;
  std::optional<double> defaultTime;
};

} // namespace

static std::string shortHash(const std::string &text) {
  return llvm::utohexstr(llvm::xxh3_64bits(text));
}

/// A process that has used CUDA cannot fork one that does, so even this is left to a child.
static Card findCard() {
  tuner::Child child([](const std::string &) {
    try {
      std::unique_ptr<Device> device = Device::open(TILEC_GPU);
      return device->arch() + " " + device->name();
    } catch (const Error &error) {
      return std::string(" ") + error.what();
    }
  });
  child.send("");
  std::string reply = child.receive(60).value_or(" the CUDA driver crashed or hung");
  auto [arch, name] = llvm::StringRef(reply).split(' ');
  if (arch.empty())
    throw Error(name.str());
  return {name.str(), arch.str()};
}

static ConfigTable rewritableTable(const fs::path &kernelFile) {
  ConfigTable table = ConfigTable::beside(kernelFile);
  if (table.hasComments)
    throw Error(ConfigTable::fileBeside(kernelFile).string() +
                R"( has comments, which rewriting it would lose; move them into "_comment" keys)");
  return table;
}

static void saveRow(const fs::path &kernelFile, const ConfigTable::Row &row) {
  // Another tuning, or the user, may have changed the table during the search.
  fs::path file = ConfigTable::fileBeside(kernelFile);
  FolderLock lock(fs::weakly_canonical(fs::absolute(file)).parent_path());
  ConfigTable table = rewritableTable(kernelFile);
  table.set(row);
  replaceFile(file, table.json());
}

// Most candidates would draw a remark, so none is shown.
Tuning::Tuning(const Options &options, const Card &card)
    : options(options), card(card), inputs(options),
      program(trace(options, inputs, /*remarks=*/false)),
      sizes(inputs.sizes(program.signature(), options.sampledSizes, Inputs::Missing::Draw)),
      expectation(options, program, inputs, sizes, {card.arch, options.config}) {}

std::string Tuning::compile(Trial &trial) {
  // This process may be killed, so its temporary files go where its parent will remove them.
  setenv("TMPDIR", (scratch / "").c_str(), 1);
  fs::path folder = scratch / std::to_string(getpid());
  Manifest manifest = program.compile(folder, {{card.arch, trial.asked}});
  const Variant &variant = manifest.variants.front();
  trial.completed = variant.config;
  std::string code = readFile(folder / (manifest.fileStem(variant) + ".ptx"));
  for (const Launch &launch : variant.launches) {
    code += launch.grid[0].str();
    // The fastest config may spill a little, but not much.
    if (launch.spillBytes > 512)
      trial.reason = "it spills many registers";
  }
  // This fails, harmlessly, if another candidate has given the same code.
  std::error_code ignored;
  fs::rename(folder, scratch / shortHash(code), ignored);
  return shortHash(code);
}

void Tuning::checkAndTime(const std::string &key, Trial &trial) try {
  if (!device)
    device = Device::open(TILEC_GPU);
  // Each candidate starts from the caller's data and from poisoned outputs.
  std::vector<Array> arrays = expectation.before;
  Runner runner(*device, scratch / key, Manifest::find(scratch / key, program.name()), {},
                program.signature(), arrays);
  runner.run();
  try {
    expectation.compare(arrays);
  } catch (const Error &error) {
    trial.outcome = Trial::Outcome::Wrong;
    trial.reason = error.what();
    return;
  }
  trial.outcome = Trial::Outcome::Timed;
  trial.microseconds = runner.microseconds();
} catch (const Error &error) {
  // No config is to blame if the GPU cannot be opened, or another process has taken its memory.
  if (!device || llvm::StringRef(error.what()).contains("CUDA_ERROR_OUT_OF_MEMORY"))
    throw EnvironmentError(error.what());
  throw;
}

void Tuning::show(const Trial &trial, const Trial *best) {
  bool isTimed = trial.outcome == Trial::Outcome::Timed;
  if (tried++ == 0 && isTimed)
    defaultTime = trial.microseconds;
  if (trial.outcome == Trial::Outcome::Wrong || trial.outcome == Trial::Outcome::Crashed) {
    ++bugs;
    llvm::errs() << formatv("tilec: internal error, please report it: with the config {0}, {1}\n",
                            trial.asked, trial.reason);
  } else if (isTimed && best->asked == trial.asked) {
    llvm::errs() << formatv("{0,5} tried, fastest {1:F2} us: {2}\n", tried, trial.microseconds,
                            trial.completed);
  }
}

void Tuning::run(const fs::path &journalFile) {
  ConfigTable::Row row{program.name(), card.arch, program.settings(), {}};
  // The start carries `dot_precision`, which the search must keep.
  Config given = Config::parse(program.config({card.arch, options.config})), plain;
  plain.dotPrecision = given.dotPrecision;

  tuner::Trials trials({[&](Trial &trial) { return compile(trial); },
                        [&](const std::string &key, Trial &trial) { checkAndTime(key, trial); }},
                       llvm::hardware_concurrency().compute_thread_count());
  std::string subject = describe(program, sizes) + " on " + card.name;
  tuner::Journal journal(journalFile,
                         shortHash(subject + program.emit(TextForm::Hl, {card.arch, "{}"})));
  std::vector<std::string> tensors;
  for (const Parameter &parameter : program.signature().parameters)
    if (parameter.kind != Parameter::Kind::Scalar)
      tensors.push_back(parameter.name);
  tuner::Search search{{Target::named(card.arch), tensors, program.tunables()},
                       trials,
                       journal,
                       options.budget,
                       [&](const Trial &trial, const Trial *best) { show(trial, best); }};
  std::optional<Trial> winner = search.run({plain.json(), given.json()});
  if (!winner)
    throw Error(formatv("{0}: none of {1} configs could be timed, the first because {2}", subject,
                        tried, journal.find(plain.json())->reason));

  row.config = winner->completed;
  saveRow(options.source.file, row);
  llvm::outs() << formatv("{0}: {1:F2} us{2}, best of {3} configs: {4}\n", subject,
                          winner->microseconds,
                          defaultTime ? formatv(" (default {0:F2})", *defaultTime).str() : "",
                          tried, winner->completed);
  llvm::outs().flush();
}

int tune(const Options &options) {
  // These are refused before any time is spent.
  rewritableTable(options.source.file);
  auto journalFile = fs::path(options.source.file).replace_extension(".tuning");
  tuner::Journal::requireJournal(journalFile);
  Card card = findCard();
  if (!namedArch(options).empty() && namedArch(options) != card.arch)
    throw Error("the GPU is " + card.arch + ", so it cannot tune for " + namedArch(options));

  int bugs = 0;
  for (const std::map<std::string, std::string> &shape : options.shapes) {
    Options sized = options;
    for (const auto &[name, value] : shape)
      sized.source.settings[name] = value;
    Tuning tuning(sized, card);
    tuning.run(journalFile);
    bugs += tuning.bugs;
  }
  fs::remove(journalFile);
  if (bugs)
    throw InternalError(std::to_string(bugs) +
                        " configs crashed or were wrong, and were passed over");
  return 0;
}

} // namespace tilec::cli
