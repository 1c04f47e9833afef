#include "config/config.h"
#include "driver/errors.h"
#include "tuner/search.h"
#include "tuner/space.h"

#include <gmock/gmock.h>

#include <cmath>
#include <csignal>
#include <fstream>
#include <unistd.h>

namespace tilec::tuner {
namespace {

using testing::HasSubstr;
using Outcome = Trial::Outcome;

/// A kernel with two tuned blocks that is fastest at 32 x 256 with 8 warps, and ignores other keys.
class TunerTest : public testing::Test {
protected:
  void TearDown() override { std::filesystem::remove(file); }

  static std::string compile(Trial &trial) {
    Config config = Config::parse(trial.asked), completed;
    completed.blockSizes =
        config.blockSizes.empty() ? std::vector<int64_t>{8, 64} : config.blockSizes;
    completed.numWarps = config.numWarps.value_or(4);
    completed.numStages = 1;
    completed.pidType = "flat";
    if (completed.blockSizes[0] * completed.blockSizes[1] > 32 * 256)
      throw Error("it does not fit");
    trial.completed = completed.json();
    return trial.completed;
  }

  static void run(const std::string &key, Trial &trial) {
    Config config = Config::parse(key);
    auto distance = [](double value, double best) { return std::abs(std::log2(value / best)); };
    trial.outcome = Outcome::Timed;
    trial.microseconds = 10 + distance(config.blockSizes[0], 32) +
                         distance(config.blockSizes[1], 256) + distance(*config.numWarps, 8);
  }

  static bool isIdeal(const std::string &config) {
    return config.starts_with(R"({"block_sizes":[32,256])") &&
           config.find(R"("num_warps":8)") != std::string::npos;
  }

  std::optional<Trial> search(const Trials::Steps &steps, double budget = 60) {
    Trials trials(steps, 2);
    Journal journal(file, "subject");
    heard.clear();
    auto progress = [&](const Trial &trial, const Trial *) { heard.push_back(trial); };
    standings = Search{{Target::named("sm_80"), {}}, trials, journal, budget, progress}.run({"{}"});
    return standings.empty() ? std::nullopt : std::optional(standings.front());
  }

  /// The reasons given for trials with this outcome.
  std::string reasons(Outcome outcome) const {
    std::string text;
    for (const Trial &trial : heard)
      text += trial.outcome == outcome ? trial.reason + ";" : "";
    return text;
  }

  std::filesystem::path file = testing::TempDir() + "journal" + std::to_string(getpid());
  std::vector<Trial> heard, standings;
};

TEST_F(TunerTest, FindsTheFastest) {
  std::optional<Trial> winner = search({compile, run});
  ASSERT_TRUE(winner);
  EXPECT_TRUE(isIdeal(winner->completed)) << winner->completed;
  EXPECT_EQ(winner->microseconds, 10);
}

TEST_F(TunerTest, TimesTheSameCodeOnceAndNothingThatDoesNotFit) {
  search({compile, run});
  std::set<std::string> timed;
  for (const Trial &trial : heard)
    EXPECT_TRUE(trial.outcome != Outcome::Timed || timed.insert(trial.completed).second);
  EXPECT_THAT(reasons(Outcome::Dropped), HasSubstr("same code"));
  EXPECT_THAT(reasons(Outcome::Dropped), HasSubstr("does not fit"));
}

TEST_F(TunerTest, PassesOverACandidateThatIsWrongCrashesFaultsOrHangs) {
  std::pair<std::function<void(Trial &)>, const char *> mishaps[] = {
      {[](Trial &trial) {
         trial = {trial.asked, trial.completed, Outcome::Wrong, 0, "half unwritten"};
       },
       "half unwritten"},
      {[](Trial &) { std::raise(SIGKILL); }, "crashed or hung while running"},
      {[](Trial &) { throw Error("illegal address"); }, "illegal address"},
      {[](Trial &) { pause(); }, "crashed or hung while running"}};
  for (const auto &[mishap, reason] : mishaps) {
    auto misbehave = [&](const std::string &key, Trial &trial) {
      run(key, trial);
      if (isIdeal(key))
        mishap(trial);
    };
    std::filesystem::remove(file);
    std::optional<Trial> winner = search({compile, misbehave, 20, /*runSeconds=*/1});
    ASSERT_TRUE(winner);
    EXPECT_EQ(winner->microseconds, 11);
    EXPECT_THAT(reasons(Outcome::Wrong) + reasons(Outcome::Crashed), HasSubstr(reason));
  }
}

TEST_F(TunerTest, PassesOverACandidateThatKillsTheCompiler) {
  auto crashing = [](Trial &trial) {
    if (isIdeal(compile(trial)))
      std::raise(SIGKILL);
    return trial.completed;
  };
  EXPECT_EQ(search({crashing, run})->microseconds, 11);
  EXPECT_THAT(reasons(Outcome::Crashed), HasSubstr("while compiling"));
}

TEST_F(TunerTest, ALuckyTimeDoesNotWin) {
  std::set<std::string> timedBefore;
  auto lucky = [&](const std::string &key, Trial &trial) {
    run(key, trial);
    if (trial.microseconds == 11 && timedBefore.empty() && timedBefore.insert(key).second)
      trial.microseconds = 1;
  };
  EXPECT_EQ(search({compile, lucky})->microseconds, 10);
  EXPECT_TRUE(std::ranges::count(heard, 1, &Trial::microseconds));
}

TEST_F(TunerTest, TimesTheStartAgainOnceTheCardIsHot) {
  auto warming = [runs = 0](const std::string &key, Trial &trial) mutable {
    run(key, trial);
    trial.microseconds += runs++ > 0 ? 2 : 0;
  };
  search({compile, warming});
  EXPECT_EQ(standings.front().microseconds, 12);
  EXPECT_EQ(standings.back().asked, "{}");
  EXPECT_EQ(standings.back().microseconds, 17);
}

TEST_F(TunerTest, MovesOnFromAStartThatSpills) {
  auto spilling = [](Trial &trial) {
    if (compile(trial).find(R"("num_warps":4)") != std::string::npos)
      trial.reason = "it spills registers";
    return trial.completed;
  };
  EXPECT_EQ(search({spilling, run})->microseconds, 10);
}

TEST_F(TunerTest, StopsWhenTheBudgetIsSpent) {
  EXPECT_EQ(search({compile, run}, /*budget=*/0)->microseconds, 15);
  EXPECT_EQ(heard.size(), 1);
}

TEST_F(TunerTest, ResumesFromAJournalThatWasCutShort) {
  search({compile, run});
  size_t count = heard.size();
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 5);
  // Anything that is timed anew now shows as slower.
  auto slower = [](const std::string &key, Trial &trial) {
    run(key, trial);
    trial.microseconds += 100;
  };
  EXPECT_EQ(search({compile, slower})->microseconds, 110);
  EXPECT_EQ(heard.size(), count);
  EXPECT_LE(std::ranges::count_if(heard, [](auto &trial) { return trial.microseconds > 100; }), 1);
  EXPECT_EQ(Journal(file, "other").find("{}"), nullptr);
}

TEST_F(TunerTest, TriesAFailureAgainInTheNextRun) {
  auto failing = [](const std::string &, Trial &) { throw Error("the driver is restarting"); };
  EXPECT_FALSE(search({compile, failing}, /*budget=*/0));
  EXPECT_NO_THROW(Journal::requireJournal(file));
  EXPECT_EQ(search({compile, run}, /*budget=*/0)->microseconds, 15);
  EXPECT_EQ(reasons(Outcome::Crashed), "");
}

TEST_F(TunerTest, StopsWhenTheMachineFails) {
  auto fullDisk = [](Trial &) -> std::string { throw EnvironmentError("no space left"); };
  auto noGpu = [](const std::string &, Trial &) { throw EnvironmentError("no GPU"); };
  EXPECT_THROW(search({fullDisk, run}), EnvironmentError);
  EXPECT_THROW(search({compile, noGpu}), EnvironmentError);
  EXPECT_EQ(search({compile, run}, /*budget=*/0)->microseconds, 15);
}

TEST(SpaceTest, NeighboursAreLegalAndKeepThePrecision) {
  Config config = Config::parse(R"({"block_sizes": [1, 100], "num_warps": 32, "num_stages": 1,
      "pid_type": "persistent_blocked", "loop_orders": [[2, 0, 1]], "dot_precision": "ieee"})");
  std::set<int64_t> blocks;
  for (const Config &neighbour : neighbours(config, {Target::named("sm_90a"), {"x"}})) {
    EXPECT_EQ(Config::parse(neighbour.json()).dotPrecision, "ieee");
    EXPECT_NE(neighbour.json(), config.json());
    EXPECT_EQ(neighbour.json().find("last"), std::string::npos);
    blocks.insert(neighbour.blockSizes[1]);
  }
  EXPECT_THAT(blocks, testing::ElementsAre(64, 100, 128));
}

TEST(SpaceTest, StepsEachLaunchThatHasKeysOfItsOwn) {
  Config config = Config::parse(R"({"num_warps": 4, "num_stages": 2, "pid_type": "flat",
      "launches": {"first": {"num_warps": 1}, "second": {"block_sizes": [64]}}})");
  std::set<std::pair<int64_t, int64_t>> tried;
  for (const Config &neighbour : neighbours(config, {Target::named("sm_90a"), {}})) {
    Config legal = Config::parse(neighbour.json());
    tried.emplace(*legal.forLaunch("first").numWarps, legal.forLaunch("second").blockSizes[0]);
  }
  using testing::Pair;
  EXPECT_THAT(tried, testing::ElementsAre(Pair(1, 32), Pair(1, 64), Pair(1, 128), Pair(2, 64)));
}

TEST(SpaceTest, TriesOnlyWhatTheTargetHas) {
  Config config = Config::parse(R"({"num_warps": 4, "num_stages": 1, "pid_type": "flat",
      "indexing": "tensor_descriptor"})");
  auto tried = [&](const std::string &arch) {
    std::string all;
    for (const Config &neighbour : neighbours(config, {Target::named(arch), {"x", "y"}}))
      all += neighbour.json();
    return all;
  };
  EXPECT_THAT(tried("sm_90a"), HasSubstr(R"("mma":"wgmma")"));
  EXPECT_THAT(tried("sm_100a"), HasSubstr(R"("mma":"tcgen05")"));
  EXPECT_THAT(tried("sm_120"), HasSubstr(R"({"x":"tensor_descriptor","y":"pointer"})"));
  EXPECT_THAT(tried("sm_80"), testing::Not(HasSubstr("pointer")));
}

} // namespace
} // namespace tilec::tuner
