#include "model/search.h"

#include "base/error.h"
#include "model/likely_sizes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace tilec::model {

using Engine = LaunchChoice::Engine;

template <typename Test>
static bool hasDot(const Launch &launch, Test test) {
  return std::ranges::any_of(
      launch.body.loops, [&](const Loop &loop) { return std::ranges::any_of(loop.dots, test); });
}

static bool hasDot(const Launch &launch) {
  return hasDot(launch, [](const Dot &) { return true; });
}

static bool isSameLaunch(const Choice &a, const Choice &b, size_t launch, const Sketch &sketch) {
  auto isSame = [&](int block) { return a.blocks[block] == b.blocks[block]; };
  return a.launches[launch] == b.launches[launch] && a.tunables == b.tunables &&
         std::ranges::all_of(sketch.launches[launch].blocks, isSame);
}

Search::Search(const Sketch &sketch, const Target &target, const Config &config,
               const Premises &premises)
    : estimator(sketch, target, premises), sketch(sketch), given(Choice::of(config, sketch)) {
  for (size_t i = 0; i < sketch.blocks.size(); ++i)
    isBlockOpen.push_back(i >= config.blockSizes.size() || config.blockSizes[i] == 0);
  for (size_t i = 0; i < sketch.launches.size(); ++i) {
    const Launch &launch = sketch.launches[i];
    asked.push_back(config.forLaunch(launch.name));
    isShaped.push_back(isShapedByHand(config, launch));
    // `wgmma` and `tcgen05` still hold the last iteration's slot while they start on this one's.
    if (!asked[i].numStages && !target.asyncMma.empty() && hasDot(launch) &&
        !hasDot(launch, [](const Dot &dot) { return dot.isWide || !dot.bits; }))
      given.launches[i].stages = 4;
  }
  for (const Tunable &tunable : sketch.tunables)
    isTunableOpen.push_back(!config.tunables.contains(tunable.name) && isOpen());

  if (config.batchInvariant.value_or(false)) {
    // Even fixed sizes are ignored, since a folder can hold variants for several.
    anchorSizes.resize(sketch.signature.sizes.size());
    anchorSizes = scaledToFill(anchorSizes, std::vector<bool>(anchorSizes.size(), true));
    Config free = config;
    free.batchInvariant.reset();
    anchor = Search(sketch, target, free, {.calibration = premises.calibration}).best(anchorSizes);
  }
}

bool Search::isOpen() const { return std::ranges::count(isShaped, false) > 0; }

std::vector<int64_t> Search::likelySizes(const Sizes &known) const {
  std::vector<int64_t> sizes;
  std::vector<bool> isUnknown;
  for (const Size &size : sketch.signature.sizes) {
    isUnknown.push_back(!size.value && !known.contains(size.name));
    sizes.push_back(isUnknown.back() ? 0 : size.value ? *size.value : known.at(size.name));
  }
  return scaledToFill(sizes, isUnknown);
}

std::vector<int64_t> Search::scaledToFill(std::vector<int64_t> sizes,
                                          const std::vector<bool> &isOpen) const {
  constexpr double shortest = 50, longest = 2000;
  const std::vector<SizeRole> roles = rolesOf(sketch);
  std::vector<size_t> lengths;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (isOpen[i])
      sizes[i] = roles[i] == SizeRole::Count ? 16 : roles[i] == SizeRole::Length ? 4096 : 1 << 16;
    if (isOpen[i] && roles[i] == SizeRole::Length)
      lengths.push_back(i);
  }
  auto time = [&] {
    double least = INFINITY;
    for (const Choice &start : starts(sizes))
      least = std::min(least, estimator.microseconds(sizes, start));
    return least;
  };
  for (size_t step = 0; step < 14 * lengths.size() && time() < shortest; ++step)
    sizes[lengths[step % lengths.size()]] *= 2;
  for (size_t step = 0; step < 5 * lengths.size() && time() > longest; ++step)
    sizes[lengths[step % lengths.size()]] /= 2;
  meetRequirements(sketch, isOpen, sizes);
  return sizes;
}

std::vector<int64_t> Search::blockLimits(const std::vector<int64_t> &sizes) const {
  Sizes known = named(sketch, sizes);
  std::vector<int64_t> limits;
  for (const Block &block : sketch.blocks) {
    std::set<std::string> read;
    if (block.length)
      block.length->collectSizes(read);
    int64_t length = block.most;
    try {
      if (block.length &&
          std::ranges::all_of(read, [&](auto &name) { return known.contains(name); }))
        length =
            std::bit_ceil<uint64_t>(std::clamp<int64_t>(block.length->evaluate(known), 1, length));
    } catch (const Error &) {
      length = block.most;
    }
    limits.push_back(std::clamp(length, block.least, block.most));
  }
  return limits;
}

/// Whether an access is to a vector beside wider tiles, as for the scale of each row.
static bool hasOneForEachRow(const Access &vector, const Launch &launch, const Sketch &sketch) {
  const std::vector<int> &blocks = sketch.extents[vector.run].blocks;
  auto hasSuchRows = [&](const Access &other) {
    return std::ranges::count(sketch.extents[other.tile].blocks, blocks[0]) &&
           !std::ranges::count(sketch.extents[other.run].blocks, blocks[0]);
  };
  return vector.tile == vector.run && !blocks.empty() &&
         std::ranges::any_of(launch.body.loops, [&](const Loop &loop) {
           return std::ranges::any_of(loop.accesses, hasSuchRows);
         });
}

/// A small tile and a large one, since the best choices of the two kinds have few steps in common.
/// With dots there is a third start, of one warpgroup, which may share a multiprocessor.
std::vector<Choice> Search::starts(const std::vector<int64_t> &sizes) const {
  const std::vector<int64_t> limits = blockLimits(sizes);
  std::vector<Choice> all(2, given);
  for (int isLarge : {0, 1}) {
    Choice &start = all[isLarge];
    auto widen = [&](ExtentId extent, int64_t size) {
      for (int block : sketch.extents[extent].blocks)
        if (isBlockOpen[block])
          start.blocks[block] = std::clamp(size, start.blocks[block], limits[block]);
    };
    for (size_t i = 0; i < sketch.launches.size(); ++i) {
      const Launch &launch = sketch.launches[i];
      for (const Loop &loop : launch.body.loops) {
        for (const Dot &dot : loop.dots) {
          widen(dot.rows, isLarge && !dot.isWide ? 128 : 64);
          widen(dot.columns, isLarge && !dot.isWide ? 128 : isLarge ? 64 : 32);
          widen(dot.depth, dot.isWide ? 32 : 64);
        }
        for (const Access &access : loop.accesses)
          if (!hasDot(launch) && !hasOneForEachRow(access, launch, sketch))
            widen(access.run, isLarge ? 1024 : 64);
      }
      if (!asked[i].numWarps)
        start.launches[i].warps = isLarge ? 8 : 4;
      if (isLarge && launch.held && !isShaped[i] && !asked[i].numCtas &&
          estimator.target.hasClusters && launch.leastHolders <= 8) {
        start.launches[i].cluster = 8;
        start.launches[i].reduces = true;
      }
    }
  }
  Choice &narrow = all.emplace_back(all[1]);
  for (size_t i = 0; i < sketch.launches.size(); ++i) {
    if (isShaped[i] || !hasDot(sketch.launches[i]))
      continue;
    narrow.launches[i].warps = 4;
    for (const Loop &loop : sketch.launches[i].body.loops)
      for (const Dot &dot : loop.dots)
        for (int block : sketch.extents[dot.rows].blocks)
          narrow.blocks[block] = all[0].blocks[block];
  }
  if (narrow == all[1])
    all.pop_back();
  return all;
}

namespace {
/// Collects the choices that are one step from another.
struct Steps {
  LaunchChoice &next() { return found.emplace_back(from).launches[launch]; }

  const Choice &from;
  size_t launch;
  std::vector<Choice> found = {};
};
} // namespace

/// Left alone, ptxas gives a chain of dots, a scan or a row that is held for a reduction far more
/// registers than it needs. More CTAs on a multiprocessor then hide one's waits behind another's
/// work.
static void addOccupancySteps(Steps &steps, const Launch &launch, const Config &asked,
                              const Estimator &estimator) {
  const bool chains =
      !estimator.target.asyncMma.empty() && launch.body.loops.size() > 1 &&
      hasDot(launch, [](const Dot &dot) { return !dot.accumulates && !dot.isWide; });
  const bool holds =
      launch.held ? steps.from.launches[steps.launch].reduces
                  : launch.body.loops.size() == 1 && launch.body.has(Exchange::Kind::Reduction);
  if (asked.occupancy || asked.maxnreg || !estimator.aligned ||
      !(hasDot(launch) ? chains : holds || launch.body.has(Exchange::Kind::Scan)))
    return;
  for (int64_t ctas : {1, 2, 3, 4}) {
    LaunchChoice &choice = steps.next();
    choice.occupancy = ctas;
    choice.persistentCtas *= asked.pidType.has_value();
  }
}

static void addGridSteps(Steps &steps, const Launch &launch, const Config &asked,
                         const Estimator &estimator) {
  const LaunchChoice &now = steps.from.launches[steps.launch];
  const Target &target = estimator.target;
  const std::vector<Loop> &loops = launch.body.loops;
  if (launch.isOrdered)
    return;
  if (loops[0].counts.size() > 1 && asked.l2Groupings.empty() && loops.size() > 1)
    for (int64_t band : {1, 8, 16})
      steps.next().band = band;
  if (!estimator.aligned)
    return;

  const bool isAsync = !target.asyncMma.empty() &&
                       hasDot(launch, [](const Dot &dot) { return !dot.isWide && dot.bits; });
  if (!asked.pidType && !now.reduces && isAsync && loops.size() > 1) {
    steps.next().persistentCtas = !now.persistentCtas;
    // Subtiles pay by the stage that they make room for, beside a persistent grid's rings.
    auto isMatrix = [&](const Access &access) {
      return access.writes && !access.isIndexed && access.tile != access.run;
    };
    if (!asked.epilogueSubtile && std::ranges::any_of(loops[0].accesses, isMatrix)) {
      LaunchChoice &subtiled = steps.next();
      subtiled.persistentCtas = 1;
      subtiled.subtiles = now.subtiles > 1 ? 1 : 4;
      subtiled.stages += !asked.numStages && now.subtiles == 1;
    }
  }
  if (asked.numCtas || !target.hasClusters || launch.isInPlace)
    return;
  auto cluster = [&](int64_t ctas, bool reduces) {
    LaunchChoice &choice = steps.next();
    choice.cluster = ctas;
    choice.reduces = reduces;
    choice.persistentCtas *= !reduces;
  };
  cluster(1, false);
  if (launch.sharesLoads && isAsync && !asked.clusterReductions.value_or(false))
    cluster(2, false);
  const bool canReduce = launch.held || std::ranges::any_of(loops, &Loop::isDivisible);
  if (canReduce && !asked.pidType && asked.clusterReductions.value_or(true))
    for (int64_t ctas : {2, 4, 8})
      if (ctas >= launch.leastHolders)
        cluster(ctas, true);
}

std::vector<Choice> Search::neighbours(const Choice &choice, size_t index,
                                       const std::vector<int64_t> &limits) const {
  const Launch &launch = sketch.launches[index];
  const LaunchChoice &now = choice.launches[index];
  const Config &keys = asked[index];
  Steps steps{choice, index};
  auto scaled = [](int64_t value, bool up) { return up ? 2 * value : value / 2; };
  auto canScale = [&](int block, bool up) {
    const int64_t size = scaled(choice.blocks[block], up);
    return isBlockOpen[block] && size >= sketch.blocks[block].least && size <= limits[block];
  };
  auto scale = [&](int block, bool up) {
    steps.found.back().blocks[block] = scaled(choice.blocks[block], up);
  };

  // Beyond two warpgroups, a thread has too few registers beside a producer's.
  const int64_t mostWarps = hasDot(launch) ? 8 : 32;
  for (bool up : {true, false}) {
    const int64_t warps = scaled(now.warps, up);
    const bool canScaleWarps = !keys.numWarps && warps >= 1 && warps <= mostWarps;
    if (canScaleWarps)
      steps.next().warps = warps;
    for (int block : launch.blocks) {
      if (!canScale(block, up))
        continue;
      steps.next();
      scale(block, up);
      // These keep each thread's share, which a step in one key alone would spoil.
      if (canScaleWarps) {
        steps.next().warps = warps;
        scale(block, up);
      }
      for (int other : launch.blocks) {
        if (up && other != block && canScale(other, false)) {
          steps.next();
          scale(block, true);
          scale(other, false);
        }
      }
    }
  }
  if (!isShaped[index]) {
    if (!keys.numStages && launch.body.loops.size() > 1)
      for (int64_t stages : {now.stages - 2, now.stages - 1, now.stages + 1, now.stages + 2})
        if (stages >= 1 && stages <= 8)
          steps.next().stages = stages;
    for (size_t i = 0; i < sketch.tunables.size(); ++i)
      for (int64_t value : isTunableOpen[i] ? sketch.tunables[i].choices : std::vector<int64_t>())
        steps.found.emplace_back(choice).tunables[i] = value;
    if (!keys.mma && !estimator.target.asyncMma.empty() && estimator.aligned &&
        hasDot(launch, [](const Dot &dot) { return dot.bits > 0; }))
      steps.next().engine = now.engine == Engine::Auto ? Engine::Async : Engine::Auto;
    addOccupancySteps(steps, launch, keys, estimator);
    addGridSteps(steps, launch, keys, estimator);
  }
  for (Choice &each : steps.found) {
    LaunchChoice &next = each.launches[index];
    if (!next.persistentCtas && !keys.epilogueSubtile)
      next.subtiles = 1;
    if (next.persistentCtas && !keys.occupancy)
      next.occupancy = 1;
  }
  std::erase_if(steps.found,
                [&](const Choice &each) { return each == choice || !keepsOrder(each); });
  return steps.found;
}

/// Any change of layout can reorder a reduction or a scan. A dot adds in one order whatever its
/// rows and columns, as long as it keeps its engine and its loops keep their steps.
bool Search::sumsAlike(const Choice &choice, size_t index) const {
  const Launch &launch = sketch.launches[index];
  const LaunchChoice &now = choice.launches[index], &kept = anchor->launches[index];
  if (choice.tunables != anchor->tunables || now.reduces != kept.reduces ||
      (now.reduces && now.cluster != kept.cluster) || now.engine != kept.engine)
    return false;
  std::set<std::string> read;
  for (const Loop &loop : launch.body.loops) {
    if (!loop.exchanges.empty() || std::ranges::any_of(loop.accesses, &Access::isAtomic))
      return false;
    for (const Expression &count : loop.parent >= 0 ? loop.counts : std::vector<Expression>())
      count.collectSizes(read);
  }
  for (size_t block = 0; block < choice.blocks.size(); ++block) {
    auto uses = [&](const Launch &other) { return std::ranges::count(other.blocks, block); };
    if (choice.blocks[block] != anchor->blocks[block] &&
        (read.contains(sketch.names[sketch.firstBlock() + block]) ||
         std::ranges::count_if(sketch.launches, uses) > 1))
      return false;
  }
  const Estimate before = estimator.estimate(index, anchorSizes, *anchor);
  const Estimate after = estimator.estimate(index, anchorSizes, choice);
  return !hasDot(launch) || (before.isAllAsync && after.isAllAsync && after.fits);
}

bool Search::keepsOrder(const Choice &choice) const {
  for (size_t i = 0; anchor && i < sketch.launches.size(); ++i)
    if (!isSameLaunch(choice, *anchor, i, sketch) && !sumsAlike(choice, i))
      return false;
  return true;
}

/// The time, and a little for each feature, so that one is used only where it gains.
double Search::costOf(size_t index, const std::vector<int64_t> &sizes, const Choice &choice) const {
  const LaunchChoice &launch = choice.launches[index];
  const Estimate estimate = estimator.estimate(index, sizes, choice);
  const double features = 0.004 * (launch.band > 1) + 0.005 * (launch.persistentCtas > 0) +
                          0.005 * (launch.subtiles > 1) +
                          (launch.reduces ? 0.012 : 0.002) * (launch.cluster > 1) +
                          0.01 * (launch.engine == Engine::Async) + 0.01 * (launch.occupancy > 1) +
                          0.002 * std::max<double>(launch.stages, 3);
  // These can cost far more than the model says: a spill, a loop that prefetches nothing, an
  // epilogue that stops the tensor cores, rows that are shorter than a line of the cache, and
  // a chain of asynchronous dots whose iterations are too short to overlap.
  auto isShallow = [&](const Dot &dot) {
    const std::vector<int> &blocks = sketch.extents[dot.depth].blocks;
    return dot.isLhsLoaded && blocks.size() == 1 &&
           choice.blocks[blocks[0]] * (dot.isWide ? 32 : dot.bits) < 1024;
  };
  auto isShortLink = [&](const Dot &dot) {
    const std::vector<int> &blocks = sketch.extents[dot.depth].blocks;
    return !dot.isLhsLoaded && !dot.isWide && blocks.size() == 1 && choice.blocks[blocks[0]] < 64;
  };
  auto canPrefetch = [](const Loop &loop) { return loop.parent >= 0 && loop.canPrefetch; };
  const double risks = 0.15 * estimate.fillsTensorMemory +
                       0.15 * (!estimate.fits && !hasDot(sketch.launches[index])) +
                       0.2 * (launch.stages == 1 &&
                              std::ranges::any_of(sketch.launches[index].body.loops, canPrefetch)) +
                       0.06 * hasDot(sketch.launches[index], isShallow) +
                       0.3 * (estimate.isAnyAsync && hasDot(sketch.launches[index], isShortLink));
  // The compiler would remark on a request that it cannot meet.
  const bool isIdle =
      (launch.engine == Engine::Async && !estimate.isAllAsync) ||
      (!estimate.isAnyAsync && (launch.subtiles > 1 || (launch.cluster > 1 && !launch.reduces)));
  return estimate.microseconds * (1 + features + risks + isIdle);
}

void Search::descend(Choice choice, const std::vector<int64_t> &sizes, Costs &met) const {
  const std::vector<int64_t> limits = blockLimits(sizes);
  std::vector<double> costs(sketch.launches.size());
  for (size_t launch = 0; launch < costs.size(); ++launch)
    costs[launch] = costOf(launch, sizes, choice);
  auto costsOf = [&](const Choice &next) {
    std::vector<double> each = costs;
    for (size_t i = 0; i < each.size(); ++i)
      if (!isSameLaunch(next, choice, i, sketch))
        each[i] = costOf(i, sizes, next);
    return each;
  };
  auto sum = [](const std::vector<double> &each) { return std::reduce(each.begin(), each.end()); };
  met[choice] = sum(costs);

  for (bool moved = true; std::exchange(moved, false);) {
    for (size_t launch = 0; launch < sketch.launches.size(); ++launch) {
      const Choice *fastest = nullptr;
      double least = sum(costs) - 1e-3 * costs[launch];
      for (Choice &next : neighbours(choice, launch, limits)) {
        auto [entry, isNew] = met.try_emplace(std::move(next));
        if (!isNew)
          continue;
        entry->second = sum(costsOf(entry->first));
        if (entry->second < least) {
          least = entry->second;
          fastest = &entry->first;
        }
      }
      if (fastest) {
        costs = costsOf(*fastest);
        choice = *fastest;
        moved = true;
      }
    }
  }
}

std::vector<Choice> Search::leaders(const std::vector<int64_t> &sizes, size_t count) const {
  Costs met;
  for (const Choice &start : anchor ? std::vector{*anchor} : starts(sizes))
    descend(start, sizes, met);
  std::vector<std::pair<double, const Choice *>> ranked;
  for (const auto &[choice, cost] : met)
    ranked.emplace_back(cost, &choice);
  // Between equals, the one that keeps the first value of each tunable wins.
  std::ranges::sort(ranked, {}, [&](const auto &each) {
    return std::tuple<double, bool, const Choice &>(
        each.first, each.second->tunables != given.tunables, *each.second);
  });
  std::vector<Choice> found;
  for (size_t i = 0; i < std::min(count, ranked.size()); ++i)
    found.push_back(*ranked[i].second);
  return found;
}

} // namespace tilec::model
