// The constants of the cost model that no document gives. tools/calibrate.cpp fits them to times
// from an H100, and the other cards take the same. Times are in cycles unless they say otherwise.
#pragma once

namespace tilec::model {

struct Calibration {
  // What is reached of a card's peak rates.
  double asyncShare = 0.999, syncShare = 0.258, dramShare = 0.957, cacheShare = 0.522;
  /// The bytes in a cycle, for each multiprocessor: from L2 when all load, and when it alone does.
  double l2Rate = 89.5, portRate = 144;
  /// The bytes that are wasted for each run of neighbouring elements.
  double runWaste = 24.9;
  /// The cost of an atomic's byte, beside a store's.
  double atomicCost = 3.04;

  /// In microseconds: a kernel's first launch, and each further one.
  double firstLaunch = 1.29, nextLaunch = 2.18;
  double ctaStart = 131, roleStart = 732, clusterStart = 872, clusterReduction = 1100;
  /// The least time between the starts of two CTAs on one multiprocessor.
  double ctaInterval = 74.2;
  double loadLatency = 622, ringLatency = 1170, gatherLatency = 193;
  double asyncLatency = 295, syncLatency = 42.3, stagingLatency = 38, barrierLatency = 27.4;
  /// For each `mma.sync` that adds to the result of the one before.
  double chainLatency = 5.7;
  double shuffleLatency = 18.2, crossWarpLatency = 127, queueLatency = 84;

  /// The instructions of each warp for starting a tile, for an iteration, and for an access.
  double tileInstructions = 50.6, loopInstructions = 19, accessInstructions = 7.9;
  /// The instructions for each element of a pointwise op of weight one, and of an f32 operand.
  double pointwiseCost = 0.354, splitCost = 3.83, sortCost = 4.64, sortShuffleCost = 0.671,
         scanCost = 6.73;
  /// The cycles that one warp takes for an instruction when no other hides its stalls.
  double loneIssue = 1.12;
  /// The cost of a byte that an asynchronous dot reads from shared memory, of one that `mma.sync`
  /// reads, and of one that a load puts there.
  double sharedCost = 1.42, syncSharedCost = 1.56, fillCost = 0.201;
  /// The share of its transfer that a store keeps its CTA waiting, without a producer warp.
  double storeCost = 0.892;
  /// With one: in a flat grid, in a persistent one, and in subtiles.
  double flatStoreCost = 1.51, persistentStoreCost = 1.23, subtiledStoreCost = 1.56;
  /// For how many iterations an asynchronous dot holds a slot.
  double slotHold = 0.45;
  /// The bytes in a cycle from another CTA's shared memory, and the share of the multiprocessors
  /// that large clusters can use.
  double clusterRate = 18.7, clusterShare = 0.844;

  double spareRegisters = 21, tileRegisters = 1.04, fragmentRegisters = 1.1;
  /// In place of `tileRegisters` without dots: the least that ptxas needs, and what it takes.
  double tightRegisters = 0.955, looseRegisters = 1.08;
  /// How much slower a loop runs for each register that it spills.
  double spillCost = 0.00897;
  /// How much slower multicast makes a loop, and how much slower tiles of unseen lengths are if
  /// they are dealt out in turn.
  double multicastCost = 0.0251, jaggedCost = 0.0598;
  /// The share of a tile's start and end that a persistent CTA still waits for.
  double persistentStart = 0.0982;

  // Times that overlap are combined as a p-norm: their sum if p is 1, and the longest as p grows.
  /// Between a multiprocessor's units, for one CTA and for all.
  double unitsNorm = 0.89, busyNorm = 2.68;
  /// Between the CTAs on it, without and with asynchronous dots.
  double ctasNorm = 1.28, asyncCtasNorm = 1.22;
  /// Between a CTA's products and its other work, for one warpgroup and for several.
  double groupNorm = 1.7, groupsNorm = 1.48, skewedGroupNorm = 3.22, skewedGroupsNorm = 2.73;
  /// Between an iteration's work and its prefetches.
  double ringNorm = 3.43;
  /// Between tensor cores and shared memory, and between L2 and DRAM.
  double sharedNorm = 15.2, cacheNorm = 2.17;
};

} // namespace tilec::model
