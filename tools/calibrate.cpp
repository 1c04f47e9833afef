// Compares the cost model with measured times, and fits its constants to them.
//
//   tilec-calibrate times.jsonl [--steps 4000] [--leave-out pretuned.cpp] [--rows matmul]
//
// `python3 -m benchmark.calibration` measures the times, of the configs that --propose gives.
#include "base/file.h"
#include "base/text.h"
#include "driver/cleanup.h"
#include "driver/program.h"
#include "model/search.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Format.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/raw_ostream.h>
#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>
#include <random>
#include <sstream>

namespace tilec {
namespace {

namespace cl = llvm::cl;
using llvm::formatv;
using llvm::outs;
using nlohmann::json;

cl::list<std::string> files(cl::Positional, cl::OneOrMore, cl::desc("TIMES"));
cl::opt<unsigned> steps("steps", cl::desc("How many changes to the constants to try"));
cl::list<std::string> leftOut("leave-out", cl::CommaSeparated,
                              cl::desc("Files whose kernels are only predicted, and not fitted"));
cl::opt<std::string> rows("rows",
                          cl::desc("Print each time of the kernels with this in their names"));

cl::opt<unsigned> proposals("propose", cl::desc("Print this many configs to time for each line"));

struct Timing {
  model::Choice choice;
  double microseconds;
  json line;
  /// What ptxas gave the first launch. 0 if it ran out of them.
  double registers = line.at("launches")[0][1] == 0 ? line.at("launches")[0][0].get<double>() : 0;
};

/// The times of one kernel at one shape.
struct Problem {
  double fastest() const {
    return std::ranges::min(timings, {}, &Timing::microseconds).microseconds;
  }

  std::string kernel, label;
  model::Estimator *estimator;
  std::vector<int64_t> sizes;
  std::vector<Timing> timings = {};
  bool isFitted = true;
};

struct Subject {
  explicit Subject(const json &line)
      : program({line.at("file").get<std::string>(), line.at("kernel"), line.at("set"), {}},
                [](const std::string &) {}),
        sketch(program.sketch(config)), estimator(sketch, Target::named(line.at("arch"))) {
    const model::Card *card = model::Card::called(line.at("card").get<std::string>());
    if (!card)
      throw Error("the model has no rates for the " + line.at("card").dump());
    estimator.card = *card;
  }

  Program program;
  Config config;
  model::Sketch sketch;
  model::Estimator estimator;
};

struct Score {
  /// The logarithms of each predicted time over the measured one.
  std::vector<double> errors;
  /// The time of the config that the model takes for the fastest, over the fastest.
  double regret;
  double loss;
};

using Constants = std::array<double, sizeof(model::Calibration) / sizeof(double)>;

std::vector<json> readLines() {
  std::vector<json> lines;
  for (const std::string &file : files) {
    std::istringstream text(readFile(file));
    for (std::string each; std::getline(text, each);)
      lines.push_back(json::parse(each));
  }
  return lines;
}

/// The lines are shapes of one kernel. The configs that matter to a fit are those that the model
/// would choose if its constants were a little different, and their near rivals.
void propose(const std::vector<json> &lines) {
  const Subject subject(lines.at(0));
  const model::Sketch &sketch = subject.sketch;
  const Target &target = subject.estimator.target;
  const model::Search search(sketch, target, {});
  std::mt19937 generator; // NOLINT(bugprone-random-generator-seed): a run must be repeatable.
  std::set<model::Choice> choices;
  for (const json &line : lines) {
    const std::vector<int64_t> sizes = search.likelySizes(line.at("sizes"));
    std::set<model::Choice> own{search.best(sizes)};
    for (unsigned tries = 0; own.size() < proposals && tries < 2 * proposals; ++tries) {
      auto constants = std::bit_cast<Constants>(model::Calibration());
      for (double &constant : constants)
        constant *= std::lognormal_distribution(0.0, 0.3)(generator);
      const std::vector<model::Choice> leaders =
          model::Search(sketch, target, {},
                        {.calibration = std::bit_cast<model::Calibration>(constants)})
              .leaders(sizes, 40);
      own.insert({leaders.front(), leaders[generator() % leaders.size()]});
    }
    choices.merge(own);
  }
  for (json line : lines) {
    const std::vector<int64_t> sizes = search.likelySizes(line.at("sizes"));
    const double least = subject.estimator.microseconds(sizes, search.best(sizes));
    for (const model::Choice &choice : choices) {
      Config config;
      choice.complete(config, sketch, target);
      line["config"] = json::parse(config.json());
      line["slowdown"] = subject.estimator.microseconds(sizes, choice) / least;
      outs() << line.dump() << "\n";
    }
  }
}

std::vector<Problem> readProblems(std::map<std::string, Subject> &subjects) {
  std::map<std::string, Problem> problems;
  for (const json &line : readLines()) {
    const std::string key =
        json{line.at("file"), line.at("kernel"), line.at("set"), line.at("card")}.dump();
    Subject &subject = subjects.try_emplace(key, line).first->second;
    const std::string &name = subject.program.name();
    auto [entry, isNew] = problems.try_emplace(key + line.at("sizes").dump());
    Problem &problem = entry->second;
    if (isNew)
      problem = {
          name,
          name + " " + spellOptions(subject.program.settings()) + " " + line.at("sizes").dump(),
          &subject.estimator,
          model::Search(subject.sketch, subject.estimator.target, {}).likelySizes(line.at("sizes")),
          {},
          !std::ranges::count(leftOut,
                              line.at("file").get<std::filesystem::path>().filename().string())};
    problem.timings.push_back(
        {model::Choice::of(Config::parse(line.at("config").dump()), subject.sketch),
         line.at("microseconds"), line});
  }
  std::vector<Problem> all;
  for (auto &[key, problem] : problems) {
    std::ranges::sort(problem.timings, {}, &Timing::microseconds);
    all.push_back(std::move(problem));
  }
  return all;
}

/// The loss counts the error in the time, most for fast configs, and far more any that would
/// mislead a search.
Score scoreOf(const Problem &problem) {
  Score score{};
  // This keeps the timer's noise on short kernels from ruling the fit.
  constexpr double pad = 3;
  const double fastest = problem.fastest();
  std::vector<double> predicted, padded;
  double weights = 0, mean = 0;
  auto weightOf = [&](const Timing &timing) {
    return std::pow((fastest + pad) / (timing.microseconds + pad), 2);
  };
  for (const Timing &timing : problem.timings) {
    predicted.push_back(0);
    for (size_t i = 0; i < timing.choice.launches.size(); ++i) {
      const model::Estimate estimate = problem.estimator->estimate(i, problem.sizes, timing.choice);
      predicted.back() += estimate.microseconds;
      // Where roles hand registers on, ptxas's count says nothing.
      const model::LaunchChoice &choice = timing.choice.launches[i];
      if (i == 0 && timing.registers > 0 &&
          (!estimate.hasProducer || (choice.warps == 4 && choice.occupancy == 1)))
        score.loss += 0.2 * std::abs(std::log(estimate.registers / timing.registers)) /
                      static_cast<double>(problem.timings.size());
    }
    score.errors.push_back(std::log(predicted.back() / timing.microseconds));
    weights += weightOf(timing);
    padded.push_back(std::log((predicted.back() + pad) / (timing.microseconds + pad)));
    mean += weightOf(timing) * padded.back();
  }
  mean /= weights;
  const double least = std::ranges::min(predicted);
  double chances = 0, softRegret = 0;
  for (size_t i = 0; i < predicted.size(); ++i) {
    const Timing &timing = problem.timings[i];
    score.loss += weightOf(timing) / weights * std::min(std::abs(padded[i] - mean), 1.0);
    const double chance = std::pow(least / predicted[i], 40);
    chances += chance;
    softRegret += chance * std::log((timing.microseconds + pad) / (fastest + pad));
    if (predicted[i] == least)
      score.regret = timing.microseconds / fastest;
  }
  score.loss += 0.4 * std::abs(mean) + 1.5 * softRegret / chances;
  return score;
}

/// Changes one constant at a time by a factor that grows while it helps, and keeps what lowers the
/// loss. A pull towards the old values keeps those that the times say little about.
void fit(const std::vector<Problem> &problems, std::map<std::string, Subject> &subjects) {
  const auto start = std::bit_cast<Constants>(model::Calibration());
  auto lossOf = [&](const Constants &constants) {
    for (auto &[key, subject] : subjects)
      subject.estimator.calibration = std::bit_cast<model::Calibration>(constants);
    double loss = 0, count = 0;
    for (const Problem &problem : problems) {
      loss += problem.isFitted ? scoreOf(problem).loss : 0;
      count += problem.isFitted;
    }
    for (size_t i = 0; i < start.size(); ++i)
      loss += 0.002 * count * std::pow(std::log(constants[i] / start[i]), 2);
    return loss / count;
  };
  Constants best = start, strides;
  strides.fill(0.25);
  double least = lossOf(best);
  for (unsigned step = 0; step < steps; ++step) {
    const size_t i = step % best.size();
    Constants tried = best;
    tried[i] *= std::exp(strides[i]);
    if (double loss = lossOf(tried); loss < least) {
      least = loss;
      best = tried;
      strides[i] *= 1.3;
    } else {
      strides[i] *= -0.8;
    }
  }
  outs() << formatv("loss {0:F4}; the constants, in their order:", lossOf(best));
  for (double constant : best)
    outs() << llvm::format(" %.3g", constant);
  outs() << "\n";
}

void printRows(const Problem &problem) {
  outs() << problem.label << "\n";
  for (const Timing &timing : problem.timings) {
    outs() << formatv("  {0,8:F1} {1,8:F1}", timing.microseconds,
                      problem.estimator->microseconds(problem.sizes, timing.choice));
    for (size_t i = 0; i < timing.choice.launches.size(); ++i) {
      const model::Estimate each = problem.estimator->estimate(i, problem.sizes, timing.choice);
      outs() << formatv(" ({0}, {1:F0} registers, {2:F0} KiB)", each.bound, each.registers,
                        each.sharedBytes / 1024);
    }
    outs() << " " << timing.line.at("launches").dump() << " " << timing.line.at("config").dump()
           << "\n";
  }
}

void report(const std::vector<Problem> &problems) {
  struct Totals {
    std::vector<double> errors;
    double logRegrets = 0, worst = 1, shapes = 0;
  };
  std::map<std::string, Totals> totals;
  for (const Problem &problem : problems) {
    const Score score = scoreOf(problem);
    for (const std::string &name :
         {problem.kernel, std::string(problem.isFitted ? "~ all fitted" : "~ all left out")}) {
      Totals &total = totals[name];
      for (double error : score.errors)
        total.errors.push_back(std::abs(std::exp(error) - 1));
      total.logRegrets += std::log(score.regret);
      total.worst = std::max(total.worst, score.regret);
      ++total.shapes;
    }
    if (!rows.empty() && problem.label.find(rows) != std::string::npos)
      printRows(problem);
  }
  outs() << "| kernel | times | median error | its pick over the fastest | at worst |\n"
         << "|---|--:|--:|--:|--:|\n";
  for (auto &[name, total] : totals) {
    std::ranges::sort(total.errors);
    outs() << formatv("| {0} | {1} | {2:P0} | {3:F3} | {4:F2} |\n", name, total.errors.size(),
                      total.errors[total.errors.size() / 2],
                      std::exp(total.logRegrets / total.shapes), total.worst);
  }
}

} // namespace
} // namespace tilec

int main(int argc, char **argv) try {
  llvm::cl::ParseCommandLineOptions(argc, argv, "Fits tilec's cost model to measured times\n");
  tilec::setUpProcess("tilec-calibrate: ");
  if (tilec::proposals) {
    tilec::propose(tilec::readLines());
    return 0;
  }
  std::map<std::string, tilec::Subject> subjects;
  const std::vector<tilec::Problem> problems = tilec::readProblems(subjects);
  if (tilec::steps)
    tilec::fit(problems, subjects);
  tilec::report(problems);
} catch (const std::exception &error) {
  llvm::errs() << "tilec-calibrate: " << error.what() << "\n";
  return 1;
}
