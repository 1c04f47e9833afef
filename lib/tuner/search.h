#pragma once

#include "tuner/journal.h"
#include "tuner/space.h"
#include "tuner/trials.h"

namespace tilec::tuner {

struct Search {
  /// Tries `starts`, and then the neighbours of whichever of the fastest few has not had its own
  /// tried, until there is none or the budget is spent. The fastest are then timed again, since
  /// the best of many noisy times is partly luck. So is the first start, whose time came from a
  /// cool card. Gives those, the winner first, or none if nothing could be timed.
  std::vector<Trial> run(const std::vector<std::string> &starts);

  Subject subject;
  Trials &trials;
  Journal &journal;
  double budgetSeconds;
  /// Hears of each trial, one from the journal too, and of the fastest so far if there is one.
  std::function<void(const Trial &trial, const Trial *best)> progress;
};

} // namespace tilec::tuner
