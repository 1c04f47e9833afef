// The keys of a config that the cost model knows, in a form that is quick to copy and compare.
#pragma once

#include "config/config.h"
#include "config/target.h"
#include "model/sketch.h"

namespace tilec::model {

struct LaunchChoice {
  enum class Engine { Auto, Sync, Async };

  int64_t warps = 4, stages = 3;
  /// The CTAs for each multiprocessor of a persistent grid, and 0 for a flat one.
  int64_t persistentCtas = 0;
  int64_t band = 1, subtiles = 1, occupancy = 1, maxRegisters = 255;
  int64_t cluster = 1;
  /// Whether a cluster divides a reduction, rather than sharing loads.
  bool reduces = false;
  Engine engine = Engine::Auto;
  /// Whether loads that no asynchronous dot takes go by TMA too, from a producer warp.
  bool asksForTma = false;
  /// The grid's axes, from the one that varies fastest. Empty for the last to the first.
  std::vector<int64_t> order = {};
  auto operator<=>(const LaunchChoice &) const = default;
};

struct Choice {
  /// What `config` asks for. Whatever it leaves out has a value to start a search from.
  static Choice of(const Config &config, const Sketch &sketch);

  /// Gives `config` this choice of each key that it leaves out.
  void complete(Config &config, const Sketch &sketch, const Target &target) const;

  std::vector<int64_t> blocks, tunables;
  std::vector<LaunchChoice> launches;
  auto operator<=>(const Choice &) const = default;
};

/// Whether a config settles the shape of a launch's work, by its blocks or its warps. Someone then
/// chose it with the usual values of the other keys in mind, so a search leaves those alone.
bool isShapedByHand(const Config &config, const Launch &launch);

} // namespace tilec::model
