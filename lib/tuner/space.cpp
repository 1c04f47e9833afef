#include "tuner/space.h"

#include <algorithm>
#include <bit>

namespace tilec::tuner {

constexpr int64_t mostBlock = 1 << 14, mostWarps = 32, mostStages = 8;

/// Moves to the next power of two up or down, within [1, most].
static void step(int64_t &value, bool up, int64_t most) {
  value = std::clamp<int64_t>(
      up ? std::bit_floor<uint64_t>(value) * 2 : std::bit_ceil<uint64_t>(value) / 2, 1, most);
}

namespace {

struct Neighbours {
  /// A new neighbour to change. It starts out as the config itself.
  Config &next() { return found.emplace_back(config); }

  void addTileSteps(bool up);
  void addGrids();
  void addLoopOrders();
  void addHints();

  const Config &config;
  std::vector<Config> found = {};
};

} // namespace

void Neighbours::addTileSteps(bool up) {
  step(*next().numWarps, up, mostWarps);
  for (size_t i = 0; i < config.blockSizes.size(); ++i) {
    step(next().blockSizes[i], up, mostBlock);
    // The other two keep each thread's share, which a step in one key alone would spoil.
    step(next().blockSizes[i], up, mostBlock);
    step(*found.back().numWarps, up, mostWarps);
    for (size_t j = 0; j < i; ++j) {
      step(next().blockSizes[i], up, mostBlock);
      step(found.back().blockSizes[j], !up, mostBlock);
    }
  }
  for (size_t i = 0; i < config.reductionLoops.size(); ++i)
    if (config.reductionLoops[i])
      step(next().reductionLoops[i], up, 4 * mostBlock);
  next().numStages = std::clamp<int64_t>(*config.numStages + (up ? 1 : -1), 1, mostStages);
}

void Neighbours::addGrids() {
  auto add = [&](const std::string &type, std::optional<int64_t> multiplier) {
    next().pidType = type;
    found.back().numSmMultiplier = multiplier;
  };
  if (config.pidType->starts_with("persistent")) {
    add("flat", {});
    add("persistent_blocked", config.numSmMultiplier);
    add(*config.pidType, 4);
  }
  for (int64_t multiplier : {1, 2, 8})
    add("persistent_interleaved", multiplier);
}

void Neighbours::addLoopOrders() {
  for (size_t loop = 0; loop < config.loopOrders.size(); ++loop) {
    std::vector<int64_t> &order = next().loopOrders[loop];
    std::swap(order[0], order[1]);
    std::ranges::reverse(next().loopOrders[loop]);
    std::vector<int64_t> &groupings = next().l2Groupings;
    groupings.resize(config.loopOrders.size(), 1);
    groupings[loop] = groupings[loop] == 1 ? 8 : 1;
  }
}

void Neighbours::addHints() {
  // These let 3, 4 or 8 CTAs of four warps share a multiprocessor.
  next().maxnreg.reset();
  for (int64_t registers : {168, 128, 64})
    next().maxnreg = registers;

  // The compiler trims these lists to the kernel's loops and loads.
  constexpr size_t plenty = 64;
  next().rangeUnrollFactors.assign(config.rangeUnrollFactors.empty() ? plenty : 0, 2);
  // "last" is never tried. It keeps inputs in L2 through the flush, which wins only a benchmark.
  bool hinted = !config.evictionByLoad.empty() || !config.evictionByTensor.empty();
  next().evictionByLoad.assign(hinted ? 0 : plenty, "first");
  found.back().evictionByTensor.clear();
}

// A step that means nothing to this kernel compiles to the same code, and is not timed.
std::vector<Config> neighbours(const Config &config,
                               const std::map<std::string, std::vector<int64_t>> &tunables) {
  Neighbours all{config};
  for (const auto &[name, choices] : tunables)
    for (int64_t choice : choices)
      all.next().tunables[name] = choice;
  all.addTileSteps(false);
  all.addTileSteps(true);
  all.addGrids();
  all.addHints();
  all.addLoopOrders();
  std::erase_if(all.found, [&](const Config &other) { return other.json() == config.json(); });
  return all.found;
}

} // namespace tilec::tuner
