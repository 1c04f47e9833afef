#include "tuner/search.h"

#include <algorithm>
#include <chrono>

namespace tilec::tuner {

using Outcome = Trial::Outcome;

/// How many of the fastest have their neighbours tried, and go to the final; and its rounds.
constexpr size_t leaders = 4, finalRounds = 3;

/// Times each again, in turn so that a drift affects all alike, and sorts them by their medians.
static std::vector<Trial> holdFinal(Search &search, const std::vector<Trial> &finalists) {
  std::vector<std::string> rounds(finalRounds * finalists.size());
  for (size_t i = 0; i < rounds.size(); ++i)
    rounds[i] = finalists[i % finalists.size()].asked;
  std::map<std::string, std::vector<double>> times;
  search.trials.tryAll(rounds, /*again=*/true, [&](const Trial &trial) {
    if (trial.outcome == Outcome::Timed)
      times[trial.asked].push_back(trial.microseconds);
    else
      search.progress(trial, &finalists.front());
    return true;
  });

  std::vector<Trial> standings;
  for (Trial finalist : finalists) {
    std::vector<double> &own = times[finalist.asked];
    if (own.size() < finalRounds)
      continue;
    std::ranges::sort(own);
    finalist.microseconds = own[finalRounds / 2];
    standings.push_back(finalist);
  }
  std::ranges::sort(standings, {}, &Trial::microseconds);
  return standings;
}

std::vector<Trial> Search::run(const std::vector<std::string> &starts) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + std::chrono::duration<double>(budgetSeconds);
  // Fastest first, and then those that compiled but were not timed: if the start spills, a
  // neighbour may not.
  std::vector<Trial> ranked;
  auto slowness = [](const Trial &trial) {
    return std::pair(trial.outcome != Outcome::Timed, trial.microseconds);
  };
  auto hasTimed = [&] { return !ranked.empty() && ranked.front().outcome == Outcome::Timed; };
  std::set<std::string> tried, expanded;
  auto record = [&](const Trial &trial) {
    tried.insert(trial.completed);
    if (!trial.completed.empty())
      ranked.insert(std::ranges::upper_bound(ranked, slowness(trial), {}, slowness), trial);
    progress(trial, hasTimed() ? &ranked.front() : nullptr);
  };

  for (std::vector<std::string> batch = starts; !batch.empty();) {
    std::vector<std::string> fresh;
    for (const std::string &config : batch) {
      if (!tried.insert(config).second)
        continue;
      if (const Trial *known = journal.find(config))
        record(*known);
      else
        fresh.push_back(config);
    }
    trials.tryAll(fresh, /*again=*/false, [&](const Trial &trial) {
      journal.add(trial);
      record(trial);
      return Clock::now() < deadline;
    });

    batch.clear();
    for (size_t i = 0;
         i < std::min(ranked.size(), leaders) && batch.empty() && Clock::now() < deadline; ++i)
      if (expanded.insert(ranked[i].completed).second)
        for (const Config &neighbour : neighbours(Config::parse(ranked[i].completed), subject))
          batch.push_back(neighbour.json());
  }

  std::erase_if(ranked, [](const Trial &trial) { return trial.outcome != Outcome::Timed; });
  std::vector<Trial> finalists;
  for (const Trial &trial : ranked)
    if (finalists.size() < leaders || trial.asked == starts.front())
      finalists.push_back(trial);
  return holdFinal(*this, finalists);
}

} // namespace tilec::tuner
