// The constants of the cost model that no document gives. tools/calibrate.cpp fits them to times
// from an H100, and the other cards take the same. Times are in cycles unless they say otherwise.
#pragma once

namespace tilec::model {

struct Calibration {
  // What is reached of a card's peak rates.
  double asyncShare = 1.09, syncShare = 0.302, dramShare = 0.948, cacheShare = 0.705;
  /// The bytes in a cycle, for each multiprocessor: from L2 when all load, and when it alone does.
  double l2Rate = 92.1, portRate = 146;
  /// The bytes that are wasted for each run of neighbouring elements.
  double runWaste = 42.2;
  /// The cost of an atomic's byte, beside a store's.
  double atomicCost = 2.02;

  /// In microseconds: a kernel's first launch, and each further one.
  double firstLaunch = 1.55, nextLaunch = 2.43;
  double ctaStart = 132, roleStart = 569, clusterStart = 966, clusterReduction = 685;
  /// The least time between the starts of two CTAs on one multiprocessor.
  double ctaInterval = 114;
  /// For a tile to take its turn, and to wait for those before it.
  double orderedStart = 4610;
  double loadLatency = 421, ringLatency = 956, gatherLatency = 182;
  double asyncLatency = 250, syncLatency = 32.4, stagingLatency = 26.5, barrierLatency = 26.5;
  /// For each `mma.sync` that adds to the result of the one before.
  double chainLatency = 5.05;
  double shuffleLatency = 14, crossWarpLatency = 168, queueLatency = 93.3;

  /// The instructions of each warp for starting a tile, for an iteration, and for an access.
  double tileInstructions = 54.2, loopInstructions = 18, accessInstructions = 7.84;
  /// The instructions for each element of a pointwise op of weight one, and of an f32 operand.
  double pointwiseCost = 0.48, splitCost = 2.3, sortCost = 4.43, sortShuffleCost = 0.485,
         scanCost = 11.6;
  /// Likewise for a computed left operand of `mma.sync`.
  double fragmentCost = 2.81;
  /// The cycles that one warp takes for an instruction when no other hides its stalls.
  double loneIssue = 1.12;
  /// The cost of a byte that an asynchronous dot reads from shared memory, of one that `mma.sync`
  /// reads, and of one that a load puts there.
  double sharedCost = 1.33, syncSharedCost = 1.15, fillCost = 0.185;
  /// The share of its transfer that a store keeps its CTA waiting, without a producer warp.
  double storeCost = 0.808;
  /// With one: in a flat grid, in a persistent one, and in subtiles.
  double flatStoreCost = 1.26, persistentStoreCost = 1.72, subtiledStoreCost = 1.27;
  /// For how many iterations asynchronous dots hold a slot: if they only accumulate, and if not.
  double slotHold = 0.962, chainSlotHold = 0.417;
  /// The bytes in a cycle from another CTA's shared memory, and the share of the multiprocessors
  /// that large clusters can use.
  double clusterRate = 15.3, clusterShare = 0.856;

  double spareRegisters = 19.5, tileRegisters = 1.05, fragmentRegisters = 1.1;
  /// In place of `tileRegisters` without dots: the least that ptxas needs, and what it takes.
  double tightRegisters = 0.989, looseRegisters = 1.15;
  /// Likewise for each element of a scan, besides; and what ptxas takes over the least with dots.
  double tightScanRegisters = 0.267, looseScanRegisters = 1.35, looseDotRegisters = 1.45;
  /// How much slower a loop runs for each register that it spills.
  double spillCost = 0.0124;
  /// How much slower multicast makes a chain of dots, and how much slower tiles of unseen lengths
  /// are if they are dealt out in turn.
  double multicastCost = 0.0255, jaggedCost = 0.0829;
  /// How much slower a flat grid is if its tiles are known to differ in length.
  double unevenCost = 0.0172;
  /// The share of a tile's start and end that a persistent CTA still waits for.
  double persistentStart = 0.106;

  // Times that overlap are combined as a p-norm: their sum if p is 1, and the longest as p grows.
  /// Between a multiprocessor's units, for one CTA and for all.
  double unitsNorm = 1.29, busyNorm = 3.88;
  /// Between the CTAs on it, without and with asynchronous dots.
  double ctasNorm = 1.44, asyncCtasNorm = 1.36;
  /// Between a CTA's products and its other work, for one warpgroup and for several.
  double groupNorm = 1.37, groupsNorm = 1.24, skewedGroupNorm = 1.96, skewedGroupsNorm = 2.04;
  /// Between an iteration's work and its prefetches.
  double ringNorm = 3.04;
  /// Between tensor cores and shared memory, and between L2 and DRAM.
  double sharedNorm = 13.2, cacheNorm = 1.88;
};

} // namespace tilec::model
