#include "model/plan.h"

#include <algorithm>
#include <cmath>

namespace tilec::model {

using Engine = LaunchChoice::Engine;

constexpr double registerFile = 65536, tensorMemoryColumns = 512;

Plan::Plan(const Estimator &estimator, const Body &body, const LaunchChoice &choice,
           const Geometry &geometry)
    : estimator(estimator), body(body), choice(choice), geometry(geometry),
      threads(32.0 * choice.warps) {
  bool loadsInLoop = choice.persistentCtas;
  for (const Loop &loop : body.loops) {
    for (const Dot &dot : loop.dots) {
      hasDots = true;
      isAnyAsync |= isAsync(dot);
      isAllAsync &= isAsync(dot);
      onlyAccumulates &= dot.accumulates;
    }
    loadsInLoop |= loop.parent >= 0 && loop.canPrefetch && !loop.accesses.empty();
  }
  const Target &target = estimator.target;
  hasProducer = target.hasTma && estimator.aligned && loadsInLoop && choice.warps < 32 &&
                (isAnyAsync || choice.asksForTma);
  isPaired = target.asyncMma == "tcgen05" && choice.cluster == 2 && !choice.reduces;
  for (const Loop &loop : body.loops)
    for (const Dot &dot : loop.dots)
      isPaired &= isAsync(dot) && dot.accumulates && dot.isLhsLoaded && dot.isRhsLoaded &&
                  geometry.padded[dot.rows] >= 128;
  planSharedMemory();
  planRegisters();
}

bool Plan::isAsync(const Dot &dot) const {
  const double rows = geometry.padded[dot.rows], columns = geometry.padded[dot.columns];
  const bool isAsked = choice.engine == Engine::Async;
  return !estimator.target.asyncMma.empty() && choice.engine != Engine::Sync && dot.bits &&
         (isAsked || !dot.isWide) && choice.warps >= 4 && geometry.padded[dot.batch] == 1 &&
         geometry.padded[dot.depth] * dot.bits >= 256 &&
         ((rows >= 64 && columns >= 8) || (isAsked && columns >= 64 && rows >= 8));
}

bool Plan::canDoubleAccumulators() const {
  return onlyAccumulates && tensorColumns > 0 && 2 * tensorColumns <= tensorMemoryColumns;
}

bool Plan::usesTma(const Access &access) const {
  return estimator.target.hasTma && estimator.aligned && !access.isIndexed &&
         geometry.padded[access.run] * access.elementBytes >= 16 &&
         (choice.asksForTma || (isAnyAsync && (access.elementBytes < 4 || !access.isOperand)));
}

bool Plan::isInRing(const Access &access, size_t loop) const {
  const bool repeats =
      loop == 0 ? choice.persistentCtas
                : geometry.loops[loop].iterations > geometry.loops[loop].entries || hasProducer;
  const double vector = estimator.aligned ? geometry.padded[access.run] : 1;
  return repeats && body.loops[loop].canPrefetch && access.isPrefetchable && choice.stages > 1 &&
         vector * access.elementBytes >= 4;
}

void Plan::planSharedMemory() {
  // Loops that follow one another share their rings, so the largest counts.
  double slot = 0, kept = 0, epilogue = 0, outerSlot = 0, innerStaged = 0;
  for (size_t i = 0; i < body.loops.size(); ++i) {
    const Loop &loop = body.loops[i];
    double ring = 0, staged = 0, columns = 0;
    for (const Access &access : loop.accesses) {
      if (isInRing(access, i))
        ring += bytesOf(access);
      else if (access.isOperand && (isAnyAsync || i > 0))
        staged += bytesOf(access);
      else if (access.writes && usesTma(access) && geometry.padded[access.tile] >= 8 * threads)
        (i == 0 ? epilogue : staged) += bytesOf(access) / (choice.subtiles > 1 ? 2 : 1);
    }
    for (const Dot &dot : loop.dots) {
      const double right = geometry.padded[dot.batch] * geometry.padded[dot.depth] *
                           geometry.padded[dot.columns] * dot.bits / 8;
      if (!dot.isRhsLoaded || (dot.isWide && isAsync(dot)))
        staged += right * (dot.products > 1 ? 2 : 1);
      if (isPaired)
        ring -= right / 2;
      if (isAsync(dot) && estimator.target.asyncMma == "tcgen05")
        columns += geometry.padded[dot.columns] * std::ceil(geometry.padded[dot.rows] / 128) +
                   (dot.isScaled ? geometry.padded[dot.depth] / 2 : 0);
    }
    tensorColumns = std::max(tensorColumns, columns);
    if (loop.isDivisible && choice.reduces)
      for (ExtentId tile : loop.carried)
        epilogue += 4 * geometry.padded[tile];
    if (i == 0) {
      outerSlot = ring;
      kept = staged;
    } else {
      slot = std::max(slot, ring);
      innerStaged = std::max(innerStaged, staged);
    }
  }
  // Inner loops get their slots first, and the grid's rings may be left with one.
  kept += innerStaged + (slot > 0 ? outerSlot : 0);
  slot = slot > 0 ? slot : outerSlot;

  // A flat grid's epilogue reuses the rings.
  const double limit =
      (estimator.target.sharedBytesFor(choice.occupancy) - 256.0) / estimator.margin;
  kept += choice.persistentCtas ? epilogue : 0;
  stages = slot > 0 ? std::clamp<double>(std::floor((limit - kept) / slot), 1, choice.stages) : 1;
  sharedBytes = std::max(kept + stages * slot, epilogue);
  excess = std::max({1.0, sharedBytes / limit,
                     tensorColumns * choice.occupancy * estimator.margin / tensorMemoryColumns});
}

void Plan::planRegisters() {
  const Calibration &fit = estimator.calibration;
  double tiles = 0, widened = 0, fragments = 0, scanned = 0, lefts = 0;
  for (const LiveTiles &peak : body.peaks) {
    double held = 0, unpacked = 0;
    for (auto [tile, each] : peak) {
      const double elements = std::max(geometry.padded[tile] / threads, 1.0);
      held += each * elements;
      unpacked += std::max(each, 1.0) * elements;
    }
    tiles = std::max(tiles, held);
    widened = std::max(widened, unpacked);
  }
  for (size_t i = 0; i < body.loops.size(); ++i) {
    double loaded = 0;
    for (const Access &access : body.loops[i].accesses)
      if (!access.writes && !usesTma(access) && !isInRing(access, i))
        loaded += access.isOperand || !estimator.aligned
                      ? geometry.padded[access.tile] / threads *
                            (estimator.aligned ? access.elementBytes / 4.0 : 1)
                      : 0;
    fragments = std::max(fragments, loaded);
    for (const Exchange &exchange : body.loops[i].exchanges)
      if (exchange.kind == Exchange::Kind::Scan)
        scanned = std::max(scanned, geometry.padded[exchange.tile] / threads);
    for (const Dot &dot : body.loops[i].dots) {
      const double sums =
          geometry.padded[dot.batch] * geometry.padded[dot.rows] * geometry.padded[dot.columns];
      if (!dot.isLhsLoaded)
        lefts = std::max(lefts, geometry.padded[dot.rows] * geometry.padded[dot.depth] * dot.bits /
                                    32 / threads);
      // `wgmma` adds each part of an fp8 sum to the rest in f32.
      if (isAsync(dot) && dot.isFp8 && dot.accumulates && tensorColumns == 0)
        fragments = std::max(fragments, sums / threads);
      if (!isAsync(dot) || dot.isWide)
        fragments = std::max(fragments, 2 * std::sqrt(sums / choice.warps) *
                                            std::min(geometry.padded[dot.depth], 32.0) / 64 *
                                            (dot.isWide ? 2 : 1));
    }
  }
  tiles *= estimator.margin;
  widened *= estimator.margin;
  fragments *= estimator.margin;
  const double base = fit.spareRegisters + fit.fragmentRegisters * fragments;
  const double needed = base + tiles * (hasDots ? fit.tileRegisters : fit.tightRegisters) +
                        scanned * fit.tightScanRegisters;

  // The producer takes a whole warpgroup, which hands most of its registers to the others.
  const double others = !hasProducer ? 0 : estimator.target.hasSetmaxnreg ? 128 : 32;
  const double share = registerFile / choice.occupancy;
  const double budget =
      std::min<double>(choice.maxRegisters, 8 * std::floor((share - 40 * others) / threads / 8));
  spilled = std::max(needed - budget, 0.0);
  isSkewed = lefts == 0 || (hasProducer && needed + lefts <= budget);

  // Unless an occupancy stops it, ptxas takes more than it must.
  // Of a row that a cluster holds, it keeps both the elements and what is made from them.
  // It also hoists the unpacking of 16-bit elements above a reduction that they are live across.
  const double loose = choice.reduces ? 2 : fit.looseRegisters;
  const double live = body.has(Exchange::Kind::Reduction) ? widened : tiles;
  const double wanted = hasDots ? fit.looseDotRegisters * (needed + (isSkewed ? lefts : 0))
                                : base + live * loose + scanned * fit.looseScanRegisters;
  registers = std::min(wanted, budget);

  const bool takesAll = hasProducer && (choice.warps > 4 || choice.occupancy > 1);
  const double ctaThreads = threads + (takesAll ? others : 32 * hasProducer);
  // Each of the four schedulers has a quarter of the registers, for whole warps.
  const double warpsThatFit =
      4 * std::floor(registerFile / 4 / (32 * 8 * std::ceil(registers / 8)));
  const double shared = estimator.target.sharedBytes + 1024.0;
  resident =
      std::clamp(std::floor(std::min({takesAll ? choice.occupancy : 32 * warpsThatFit / ctaThreads,
                                      shared / (sharedBytes + 1024),
                                      32.0 * estimator.target.warpsPerSm / ctaThreads,
                                      tensorMemoryColumns / std::max(tensorColumns, 1.0)})),
                 1.0, 32.0);
}

} // namespace tilec::model
