// The constants of the cost model that no document gives. tools/calibrate.cpp fits them to times
// from an H100, and the other cards take the same. Times are in cycles unless they say otherwise.
#pragma once

namespace tilec::model {

struct Calibration {
  // What is reached of a card's peak rates.
  double asyncShare = 0.991, syncShare = 0.247, dramShare = 0.961, cacheShare = 0.882;
  /// The bytes in a cycle, for each multiprocessor: from L2 when all load, and when it alone does.
  double l2Rate = 129, portRate = 121;
  /// The bytes that are wasted for each run of neighbouring elements.
  double runWaste = 39.6;
  /// The cost of an atomic's byte, beside a store's.
  double atomicCost = 4.46;

  /// In microseconds: a kernel's first launch, and each further one.
  double firstLaunch = 1.32, nextLaunch = 2.09;
  double ctaStart = 224, roleStart = 953, clusterStart = 891, clusterReduction = 1190;
  /// The least time between the starts of two CTAs on one multiprocessor.
  double ctaInterval = 85.9;
  double loadLatency = 310, ringLatency = 1140, gatherLatency = 115;
  double asyncLatency = 330, syncLatency = 36.6, stagingLatency = 44.8, barrierLatency = 25.4;
  /// For each `mma.sync` that adds to the result of the one before.
  double chainLatency = 1.96;
  double shuffleLatency = 11.4, crossWarpLatency = 84.8, queueLatency = 93.6;

  /// The instructions of each warp for starting a tile, for an iteration, and for an access.
  double tileInstructions = 34.9, loopInstructions = 23, accessInstructions = 6.97;
  /// The instructions for each element of a pointwise op of weight one, and of an f32 operand.
  double pointwiseCost = 0.771, splitCost = 2.01, sortCost = 5.21, sortShuffleCost = 1.39,
         scanCost = 15;
  /// The cycles that one warp takes for an instruction when no other hides its stalls.
  double loneIssue = 1.5;
  /// The cost of a byte that an asynchronous dot reads from shared memory, of one that `mma.sync`
  /// reads, and of one that a load puts there.
  double sharedCost = 1.19, syncSharedCost = 1.35, fillCost = 0.216;
  /// The share of its transfer that a store keeps its CTA waiting, in a flat and a persistent grid.
  double storeCost = 0.912, persistentStoreCost = 2.13;
  /// For how many iterations an asynchronous dot holds a slot.
  double slotHold = 0.472;
  /// The bytes in a cycle from another CTA's shared memory, and the share of the multiprocessors
  /// that large clusters can use.
  double clusterRate = 18.1, clusterShare = 0.844;

  double spareRegisters = 26.4, tileRegisters = 1.11, fragmentRegisters = 1.22;
  /// In place of `tileRegisters` without dots: the least that ptxas needs, and what it takes.
  double tightRegisters = 0.925, looseRegisters = 0.924;
  /// How much slower a loop runs for each register that it spills.
  double spillCost = 0.0112;
  /// How much slower multicast makes a loop, and how much slower tiles of unseen lengths are if
  /// they are dealt out in turn.
  double multicastCost = 0.0283, jaggedCost = 0.045;
  /// The share of a tile's start and end that a persistent CTA still waits for.
  double persistentStart = 0.0989;

  // Times that overlap are combined as a p-norm: their sum if p is 1, and the longest as p grows.
  /// Between a multiprocessor's units, and between the CTAs on it.
  double unitsNorm = 2.51, ctasNorm = 1.21;
  /// Between a CTA's products and its other work, for one warpgroup and for several.
  double groupNorm = 4.98, groupsNorm = 1.96;
  /// Between an iteration's work and its prefetches.
  double ringNorm = 3.46;
  /// Between tensor cores and shared memory, and between L2 and DRAM.
  double sharedNorm = 16.6, cacheNorm = 1.82;
};

} // namespace tilec::model
