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
  void addClusters();
  void addLoopOrders();
  void addHints();
  void addEngines();
  void addIndexing();
  void addLaunches();

  const Config &config;
  const Subject &subject;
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

void Neighbours::addClusters() {
  if (!subject.target.hasClusters)
    return;
  auto add = [&](std::optional<int64_t> ctas, std::optional<bool> reduces) {
    next().numCtas = ctas;
    found.back().clusterReductions = reduces;
  };
  add({}, {});
  add(2, false);
  for (int64_t ctas : {2, 4, 8})
    add(ctas, true);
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

// The compiler trims a list to the kernel's loops.
constexpr size_t plenty = 64;

void Neighbours::addEngines() {
  next().mma = "sync";
  if (!subject.target.asyncMma.empty())
    next().mma = subject.target.asyncMma;
}

void Neighbours::addIndexing() {
  const std::string pointer = "pointer", descriptor = "tensor_descriptor";
  next().indexing = {pointer};
  next().indexing = {descriptor};
  for (const std::string &changed : subject.tensors) {
    PerAccess &indexing = next().indexing = {};
    for (const std::string &tensor : subject.tensors) {
      std::string mode = config.indexing.of(SIZE_MAX, tensor);
      if (tensor == changed)
        mode = mode == descriptor ? pointer : descriptor;
      if (!mode.empty())
        indexing.byTensor[tensor] = mode;
    }
  }
  next().atomicIndexing = {config.atomicIndexing.all == pointer ? descriptor : pointer};
  // Subtiles pay only by the stage that they make room for.
  next().epilogueSubtile = config.epilogueSubtile ? std::nullopt : std::optional(4);
  if (!config.epilogueSubtile)
    found.back().numStages = std::min(*config.numStages + 1, mostStages);
  for (bool specializes : {false, true})
    next().rangeWarpSpecializes.assign(plenty, specializes);
  // Neither of these may pay without the other.
  next().indexing = {descriptor};
  found.back().rangeWarpSpecializes.assign(plenty, true);
}

void Neighbours::addHints() {
  // These let 3, 4 or 8 CTAs of four warps share a multiprocessor.
  next().maxnreg.reset();
  for (int64_t registers : {168, 128, 64})
    next().maxnreg = registers;
  next().occupancy = config.occupancy ? std::nullopt : std::optional(2);

  next().rangeUnrollFactors.assign(config.rangeUnrollFactors.empty() ? plenty : 0, 2);
  // "last" is never tried. It keeps inputs in L2 through the flush, which wins only a benchmark.
  next().eviction = {config.eviction.empty() ? "first" : ""};
}

/// A launch that has keys of its own is deaf to the general ones.
void Neighbours::addLaunches() {
  for (const auto &[name, json] : config.launches) {
    Config own = Config::parse(json), effective = config.forLaunch(name);
    own.numWarps = effective.numWarps;
    own.numStages = effective.numStages;
    own.pidType = effective.pidType;
    Neighbours inner{own, subject};
    inner.addTileSteps(false);
    inner.addTileSteps(true);
    inner.addEngines();
    inner.addGrids();
    inner.addClusters();
    for (const Config &neighbour : inner.found)
      next().launches[name] = neighbour.json();
  }
}

// A step that means nothing to this kernel compiles to the same code, and is not timed.
std::vector<Config> neighbours(const Config &config, const Subject &subject) {
  Neighbours all{config, subject};
  for (const auto &[name, choices] : subject.tunables)
    for (int64_t choice : choices)
      all.next().tunables[name] = choice;
  all.addTileSteps(false);
  all.addTileSteps(true);
  all.addLaunches();
  all.addEngines();
  if (subject.target.hasTma)
    all.addIndexing();
  all.addGrids();
  all.addClusters();
  all.addHints();
  all.addLoopOrders();
  std::erase_if(all.found, [&](const Config &other) { return other.json() == config.json(); });
  return all.found;
}

} // namespace tilec::tuner
