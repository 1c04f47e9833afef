#include "model/choice.h"

#include <algorithm>

namespace tilec::model {

template <typename T>
static T entry(const std::vector<T> &list, size_t index) {
  return index < list.size() ? list[index] : T();
}

static bool hasSeveralAxes(const Launch &launch) { return launch.body.loops[0].counts.size() > 1; }

static LaunchChoice launchChoiceOf(const Config &config, const Launch &launch) {
  const Config own = config.forLaunch(launch.name);
  LaunchChoice choice;
  choice.warps = own.numWarps.value_or(choice.warps);
  choice.stages = own.numStages.value_or(choice.stages);
  if (own.pidType.value_or("").starts_with("persistent"))
    choice.persistentCtas = own.numSmMultiplier.value_or(1);
  choice.subtiles = own.epilogueSubtile.value_or(1);
  choice.occupancy = own.occupancy.value_or(1);
  choice.maxRegisters = std::min(own.maxnreg.value_or(255), choice.maxRegisters);
  choice.cluster = std::min<int64_t>(own.numCtas.value_or(1), 8);
  auto hasDots = [](const Loop &loop) { return !loop.dots.empty(); };
  choice.reduces = choice.cluster > 1 &&
                   own.clusterReductions.value_or(std::ranges::none_of(launch.body.loops, hasDots));
  if (std::string mma = own.mma.value_or("auto"); mma != "auto")
    choice.engine = mma == "sync" ? LaunchChoice::Engine::Sync : LaunchChoice::Engine::Async;
  choice.asksForTma = own.indexing.all == "tensor_descriptor";
  if (hasSeveralAxes(launch)) {
    choice.band = std::max<int64_t>(entry(config.l2Groupings, launch.orderEntry), 1);
    choice.order = entry(config.loopOrders, launch.orderEntry);
    // Binding the config reports an order of the wrong length.
    if (choice.order.size() != launch.body.loops[0].counts.size())
      choice.order.clear();
  }
  return choice;
}

Choice Choice::of(const Config &config, const Sketch &sketch) {
  Choice choice;
  for (const Block &block : sketch.blocks) {
    int64_t asked = entry(config.blockSizes, choice.blocks.size());
    choice.blocks.push_back(asked ? asked : block.least);
  }
  for (const auto &[name, choices] : sketch.tunables)
    choice.tunables.push_back(config.tunables.contains(name) ? config.tunables.at(name)
                                                             : choices.front());
  for (const Launch &launch : sketch.launches)
    choice.launches.push_back(launchChoiceOf(config, launch));
  return choice;
}

/// Gives `keys` each key that `asked` lacks, unless the choice is the `usual` one.
static void addKeys(const LaunchChoice &choice, const LaunchChoice &usual, const Config &asked,
                    const Target &target, Config &keys) {
  auto add = [&](auto Config::*key, bool differs, const auto &value) {
    if (!(asked.*key) && differs)
      keys.*key = value;
  };
  add(&Config::numWarps, choice.warps != usual.warps, choice.warps);
  add(&Config::numStages, choice.stages != usual.stages, choice.stages);
  add(&Config::pidType, choice.persistentCtas, "persistent_interleaved");
  add(&Config::numSmMultiplier, choice.persistentCtas > 1, choice.persistentCtas);
  add(&Config::epilogueSubtile, choice.subtiles > 1, choice.subtiles);
  add(&Config::occupancy, choice.occupancy > 1, choice.occupancy);
  add(&Config::clusterReductions, choice.cluster > 1 && !asked.numCtas, choice.reduces);
  add(&Config::numCtas, choice.cluster > 1, choice.cluster);
  add(&Config::mma, choice.engine == LaunchChoice::Engine::Async, target.asyncMma);
}

void Choice::complete(Config &config, const Sketch &sketch, const Target &target) const {
  const Config asked = config;
  config.blockSizes.resize(std::max(config.blockSizes.size(), blocks.size()));
  std::ranges::copy(blocks, config.blockSizes.begin());
  for (size_t i = 0; i < tunables.size(); ++i)
    config.tunables[sketch.tunables[i].name] = tunables[i];

  LaunchChoice usual = launches.empty() ? LaunchChoice() : launches.front();
  usual.warps = *(config.numWarps = asked.numWarps.value_or(usual.warps));
  usual.stages = *(config.numStages = asked.numStages.value_or(usual.stages));
  config.pidType = asked.pidType.value_or("flat");
  for (size_t i = 0; i < launches.size(); ++i) {
    const Launch &launch = sketch.launches[i];
    if (launches.size() == 1) {
      addKeys(launches[i], usual, asked.forLaunch(launch.name), target, config);
    } else {
      std::string &text = config.launches.try_emplace(launch.name, "{}").first->second;
      Config own = Config::parse(text);
      addKeys(launches[i], usual, asked.forLaunch(launch.name), target, own);
      text = own.json();
    }
    if (launches[i].band > 1) {
      config.l2Groupings.resize(std::max(config.l2Groupings.size(), launch.orderEntry + 1));
      config.l2Groupings[launch.orderEntry] = launches[i].band;
    }
  }
}

bool isShapedByHand(const Config &config, const Launch &launch) {
  auto isGiven = [&](int block) { return entry(config.blockSizes, block) != 0; };
  return config.forLaunch(launch.name).numWarps || std::ranges::any_of(launch.blocks, isGiven);
}

} // namespace tilec::model
