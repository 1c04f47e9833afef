// The constants of the cost model that no document gives. tools/calibrate.cpp fits them to times
// from an H100, and the other cards take the same. Times are in cycles unless they say otherwise.
#pragma once

namespace tilec::model {

struct Calibration {
  // What is reached of a card's peak rates.
  double asyncShare = 1.1, syncShare = 0.254, dramShare = 0.944, cacheShare = 0.695;
  /// The bytes in a cycle, for each multiprocessor: from L2 when all load, and when it alone does.
  double l2Rate = 115, portRate = 189;
  /// The bytes that are wasted for each run of neighbouring elements.
  double runWaste = 74.9;
  /// The cost of an atomic's byte, beside a store's.
  double atomicCost = 2.05;

  /// In microseconds: a kernel's first launch, and each further one.
  double firstLaunch = 1.59, nextLaunch = 3;
  double ctaStart = 75.4, roleStart = 369, clusterStart = 923, clusterReduction = 745;
  /// The least time between the starts of two CTAs on one multiprocessor.
  double ctaInterval = 115;
  /// For a tile to take its turn, and to wait for those before it.
  double orderedStart = 4510;
  double loadLatency = 395, ringLatency = 1050, gatherLatency = 181;
  double asyncLatency = 244, syncLatency = 33.9, stagingLatency = 27.7, barrierLatency = 26.2;
  /// For each `mma.sync` that adds to the result of the one before.
  double chainLatency = 3.31;
  double shuffleLatency = 14.2, crossWarpLatency = 162, queueLatency = 133;

  /// The instructions of each warp for starting a tile, for an iteration, and for an access.
  double tileInstructions = 68.4, loopInstructions = 13, accessInstructions = 8.06;
  /// The instructions for each element of a pointwise op of weight one, and of an f32 operand.
  double pointwiseCost = 0.253, splitCost = 1.5, sortCost = 4.4, sortShuffleCost = 0.474,
         scanCost = 11.6;
  /// Likewise for a computed left operand of `mma.sync`.
  double fragmentCost = 2.66;
  /// The cycles that one warp takes for an instruction when no other hides its stalls.
  double loneIssue = 1.21;
  /// The cost of a byte that an asynchronous dot reads from shared memory, of one that `mma.sync`
  /// reads, and of one that a load puts there.
  double sharedCost = 1.34, syncSharedCost = 1.23, fillCost = 0.144;
  /// The share of its transfer that a store keeps its CTA waiting, without a producer warp.
  double storeCost = 0.795;
  /// With one: in a flat grid, in a persistent one, and in subtiles.
  double flatStoreCost = 1.28, persistentStoreCost = 1.86, subtiledStoreCost = 1.7;
  /// For how many iterations asynchronous dots hold a slot: if they only accumulate, and if not.
  double slotHold = 1.07, chainSlotHold = 0.267;
  /// The bytes in a cycle from another CTA's shared memory, and the share of the multiprocessors
  /// that large clusters can use.
  double clusterRate = 15, clusterShare = 0.824;

  double spareRegisters = 20.2, tileRegisters = 1.04, fragmentRegisters = 1.09;
  /// In place of `tileRegisters` without dots: the least that ptxas needs, and what it takes.
  double tightRegisters = 0.995, looseRegisters = 1.15;
  /// Likewise for each element of a scan, besides; and what ptxas takes over the least with dots.
  double tightScanRegisters = 0.272, looseScanRegisters = 1.35, looseDotRegisters = 1.45;
  /// How much slower a loop runs for each register that it spills.
  double spillCost = 0.0114;
  /// How much slower multicast makes a chain of dots, and how much slower tiles of unseen lengths
  /// are if they are dealt out in turn.
  double multicastCost = 0.0246, jaggedCost = 0.0779;
  /// How much slower a flat grid is if its tiles are known to differ in length.
  double unevenCost = 0.0188;
  /// The share of a tile's start and end that a persistent CTA still waits for.
  double persistentStart = 0.103;

  // Times that overlap are combined as a p-norm: their sum if p is 1, and the longest as p grows.
  /// Between a multiprocessor's units, for one CTA and for all.
  double unitsNorm = 0.98, busyNorm = 3.93;
  /// Between the CTAs on it, without and with asynchronous dots.
  double ctasNorm = 1.48, asyncCtasNorm = 1.21;
  /// Between a CTA's products and its other work, for one warpgroup and for several.
  double groupNorm = 1.52, groupsNorm = 1.26, skewedGroupNorm = 2.13, skewedGroupsNorm = 2.2;
  /// Between an iteration's work and its prefetches.
  double ringNorm = 3.05;
  /// Between tensor cores and shared memory, and between L2 and DRAM.
  double sharedNorm = 13.1, cacheNorm = 1.73;
};

} // namespace tilec::model
