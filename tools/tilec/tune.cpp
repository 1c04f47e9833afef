#include "base/file.h"
#include "common.h"
#include "config/config.h"
#include "config/table.h"
#include "driver/writing.h"
#include "expectation.h"
#include "model/search.h"
#include "runner.h"
#include "tuner/search.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/Threading.h>
#include <llvm/Support/xxhash.h>

#include <chrono>
#include <unistd.h>

namespace tilec::cli {

namespace fs = std::filesystem;
using llvm::formatv;
using tuner::Trial;
using Clock = std::chrono::steady_clock;
using Ranges = std::map<std::string, ConfigTable::Range>;

/// How many of the cost model's best guesses are tried first.
constexpr size_t guessCount = 12;

namespace {

struct Card {
  std::string name, arch;
};

/// Tunes a kernel at one shape.
class Tuning {
public:
  /// The sizes in `ranges` stay dynamic.
  Tuning(const Options &options, const Ranges &ranges, const Card &card);
  /// Throws Error if nothing could be timed.
  void run(const fs::path &journalFile);

  /// Candidates that the compiler got wrong, or crashed on.
  int bugs = 0;

private:
  std::vector<std::string> starts() const;
  Runner runnerFor(const std::string &key, std::vector<Array> &arrays);
  void adoptStandard();
  std::string compile(Trial &trial);
  void checkAndTime(const std::string &key, Trial &trial);
  void show(const Trial &trial, const Trial *best);

  const Clock::time_point start = Clock::now();
  const Options &options;
  const Ranges &ranges;
  const Card &card;
  Inputs inputs;
  Program program;
  Sizes sizes;
  /// The config in `--config` or the table, and one that has only what a search must keep of that.
  Config given, plain;
  /// The config whose results all others are compared with, if the evaluator's are not enough.
  std::string standard;
  Config sketched;
  model::Sketch sketch;
  model::Search model;
  Expectation expectation;
  ScratchFolder scratch;
  /// Opened only in the worker process.
  std::unique_ptr<Device> device;
  /// Under `batch_invariant`, the standard's results, in that process too.
  std::vector<Array> exact;
  int tried = 0;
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

static Program traceForTuning(const Options &options, const Ranges &ranges, const Inputs &inputs) {
  // Most candidates would draw a remark, so none is shown. The shapes of files would fix sizes that
  // are to stay dynamic.
  Source source = options.source;
  if (ranges.empty())
    source.shapes = inputs.shapes();
  return {source, [](const std::string &) {}};
}

/// A range is timed at its end, or if it has none at its start, unless the inputs say where.
static Sizes sizesToTime(const Options &options, const Ranges &ranges, const Signature &signature,
                         const Inputs &inputs) {
  Sizes sampled = options.sampledSizes, revealed = signature.inferSizes(inputs.shapes());
  for (const auto &[name, range] : ranges)
    if (!revealed.contains(name))
      sampled.try_emplace(name, range.most < maxSize ? range.most : range.least);
  Sizes sizes = inputs.sizes(signature, sampled, Inputs::Missing::Draw);
  for (const auto &[name, range] : ranges)
    if (sizes.at(name) < range.least || sizes.at(name) > range.most)
      throw Error(
          formatv("the size {0} is {1}, which is outside {2}", name, sizes.at(name), range.str()));
  return sizes;
}

static Config whatMustStay(const Config &given) {
  Config plain;
  plain.dotPrecision = given.dotPrecision;
  plain.batchInvariant = given.batchInvariant;
  return plain;
}

Tuning::Tuning(const Options &options, const Ranges &ranges, const Card &card)
    : options(options), ranges(ranges), card(card), inputs(options),
      program(traceForTuning(options, ranges, inputs)),
      sizes(sizesToTime(options, ranges, program.signature(), inputs)),
      given(Config::parse(program.configs({card.arch, options.config, sizes}).front().config)),
      plain(whatMustStay(given)), standard(options.config ? given.json() : plain.json()),
      sketched(Config::parse(standard)), sketch(program.sketch(sketched)),
      model(sketch, Target::named(card.arch), sketched),
      expectation(options, program, inputs, sizes, {card.arch, standard, sizes},
                  Expectation::Coverage::Sample) {}

std::vector<std::string> Tuning::starts() const {
  std::vector<std::string> configs{plain.json(), given.json()};
  Config open = plain;
  const model::Sketch own = program.sketch(open);
  const Target &target = Target::named(card.arch);
  const model::Search search(own, target, open);
  for (const model::Choice &guess : search.leaders(search.likelySizes(sizes), guessCount)) {
    Config config = open;
    guess.complete(config, own, target);
    configs.push_back(config.json());
  }
  return configs;
}

std::string Tuning::compile(Trial &trial) {
  // This process may be killed, so its temporary files go where its parent will remove them.
  setenv("TMPDIR", (scratch / "").c_str(), 1);
  fs::path folder = scratch / std::to_string(getpid());
  Manifest manifest = program.compile(folder, {{card.arch, trial.asked, sizes}});
  const Variant &variant = manifest.variants.front();
  trial.completed = variant.config;
  std::string code = readFile(folder / (manifest.fileStem(variant) + ".ptx"));
  for (const Launch &launch : variant.launches) {
    code += launch.grid[0].str();
    // The fastest config may spill a little, but not much.
    if (launch.spillBytes > 512)
      trial.reason = "it spills many registers";
  }
  if (!model.keepsOrder(model::Choice::of(Config::parse(trial.completed), sketch)))
    trial.reason = "it could change the order of a sum";
  // This fails, harmlessly, if another candidate has given the same code.
  std::error_code ignored;
  fs::rename(folder, scratch / shortHash(code), ignored);
  return shortHash(code);
}

Runner Tuning::runnerFor(const std::string &key, std::vector<Array> &arrays) {
  return {*device, scratch / key,       Manifest::find(scratch / key, program.name()),
          {},      program.signature(), arrays};
}

void Tuning::adoptStandard() {
  std::vector<Array> arrays = expectation.before;
  runnerFor("standard", arrays).run();
  if (plain.batchInvariant == true)
    exact = arrays;
  try {
    if (expectation.isSample())
      expectation.adopt(std::move(arrays));
  } catch (const Error &error) {
    throw EnvironmentError(
        formatv("no config can be checked, since {0} is wrong: {1}", standard, error.what()));
  }
}

void Tuning::checkAndTime(const std::string &key, Trial &trial) try {
  if (!device) {
    device = Device::open(TILEC_GPU);
    if (fs::exists(scratch / "standard"))
      adoptStandard();
  }
  // Each candidate starts from the caller's data and from poisoned outputs.
  std::vector<Array> arrays = expectation.before;
  Runner runner = runnerFor(key, arrays);
  runner.run();
  try {
    expectation.compare(arrays);
  } catch (const Error &error) {
    trial.outcome = Trial::Outcome::Wrong;
    trial.reason = error.what();
    return;
  }
  if (!exact.empty() && !std::ranges::equal(arrays, exact, {}, &Array::bytes, &Array::bytes)) {
    trial.reason = "it changes the order of a sum";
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
  ++tried;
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
  ConfigTable::Row row{program.name(), card.arch, program.settings(), "{}"};
  row.ranges = ranges;
  // Ranges that overlap another row's are refused before the search.
  rewritableTable(options.source.file).set(row);
  if (expectation.isSample() || plain.batchInvariant == true)
    program.compile(scratch / "standard", {{card.arch, standard, sizes}});
  if (expectation.isSample())
    for (const std::string &name : expectation.unverifiable())
      llvm::errs() << "tilec: remark: at this size, '" << name
                   << "' is checked only by comparing configs with one another\n";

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
                       options.budget - std::chrono::duration<double>(Clock::now() - start).count(),
                       [&](const Trial &trial, const Trial *best) { show(trial, best); }};
  const std::vector<Trial> standings = search.run(starts());
  if (standings.empty())
    throw Error(formatv("{0}: none of {1} configs could be timed, the first because {2}", subject,
                        tried, journal.find(plain.json())->reason));

  const Trial &winner = standings.front();
  auto untuned = std::ranges::find(standings, plain.json(), &Trial::asked);
  const std::string beside =
      untuned == standings.end() ? "" : formatv(" (default {0:F2})", untuned->microseconds).str();
  row.config = winner.completed;
  saveRow(options.source.file, row);
  llvm::outs() << formatv("{0}: {1:F2} us{2}, best of {3} configs: {4}\n", subject,
                          winner.microseconds, beside, tried, winner.completed);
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
    Ranges ranges;
    for (const auto &[name, value] : shape) {
      if (std::optional<ConfigTable::Range> range = ConfigTable::Range::parse(value))
        ranges[name] = *range;
      else
        sized.source.settings[name] = value;
    }
    for (const auto &[name, range] : ranges) {
      if (range.least > range.most)
        throw UsageError("--shape " + name + "=" + range.str() + " is an empty range");
      sized.source.settings.erase(name);
    }
    Tuning tuning(sized, ranges, card);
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
