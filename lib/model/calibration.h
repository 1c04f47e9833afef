// The constants of the cost model that no document gives. tools/calibrate.cpp fits them to times
// from an H100, and the other cards take the same. Times are in cycles unless they say otherwise.
#pragma once

namespace tilec::model {

struct Calibration {
  // What is reached of a card's peak rates.
  double asyncShare = 1.05, syncShare = 0.257, dramShare = 0.944, cacheShare = 0.703;
  /// The bytes in a cycle, for each multiprocessor: from L2 when all load, and when it alone does.
  double l2Rate = 109, portRate = 163;
  /// The bytes that are wasted for each run of neighbouring elements.
  double runWaste = 52.4;
  /// The cost of an atomic's byte, beside a store's.
  double atomicCost = 2.3;

  /// In microseconds: a kernel's first launch, and each further one.
  double firstLaunch = 1.52, nextLaunch = 3.05;
  double ctaStart = 88.3, roleStart = 387, clusterStart = 839, clusterReduction = 941;
  /// The least time between the starts of two CTAs on one multiprocessor.
  double ctaInterval = 112;
  /// For a tile to take its turn, and to wait for those before it.
  double orderedStart = 4350;
  double loadLatency = 508, ringLatency = 986, gatherLatency = 154;
  double asyncLatency = 239, syncLatency = 36.3, stagingLatency = 29, barrierLatency = 26.1;
  /// For each `mma.sync` that adds to the result of the one before.
  double chainLatency = 3.9;
  double shuffleLatency = 15.8, crossWarpLatency = 154, queueLatency = 98.8;

  /// The instructions of each warp for starting a tile, for an iteration, and for an access.
  double tileInstructions = 65.5, loopInstructions = 12.6, accessInstructions = 8.08;
  /// The instructions for each element of a pointwise op of weight one, and of an f32 operand.
  double pointwiseCost = 0.276, splitCost = 1.57, sortCost = 4.53, sortShuffleCost = 0.478,
         scanCost = 11.8;
  /// Likewise for a computed left operand of `mma.sync`.
  double fragmentCost = 1.5;
  /// The cycles that one warp takes for an instruction when no other hides its stalls.
  double loneIssue = 1.25;
  /// The cost of a byte that an asynchronous dot reads from shared memory, of one that `mma.sync`
  /// reads, and of one that a load puts there.
  double sharedCost = 1.37, syncSharedCost = 1.17, fillCost = 0.158;
  /// The share of its transfer that a store keeps its CTA waiting, without a producer warp.
  double storeCost = 0.672;
  /// With one: in a flat grid, in a persistent one, and in subtiles.
  double flatStoreCost = 1.23, persistentStoreCost = 1.71, subtiledStoreCost = 1.42;
  /// For how many iterations asynchronous dots hold a slot: if they only accumulate, and if not.
  double slotHold = 0.861, chainSlotHold = 0.292;
  /// The bytes in a cycle from another CTA's shared memory, and the share of the multiprocessors
  /// that large clusters can use.
  double clusterRate = 14.7, clusterShare = 0.932;

  double spareRegisters = 20.1, tileRegisters = 1.01, fragmentRegisters = 1.11;
  /// In place of `tileRegisters` without dots: the least that ptxas needs, and what it takes.
  double tightRegisters = 0.999, looseRegisters = 1.14;
  /// Likewise for each element of a scan, besides; and what ptxas takes over the least with dots.
  double tightScanRegisters = 0.279, looseScanRegisters = 1.35, looseDotRegisters = 1.46;
  /// How much slower a loop runs for each register that it spills.
  double spillCost = 0.0107;
  /// How much slower multicast makes a chain of dots, and how much slower tiles of unseen lengths
  /// are if they are dealt out in turn.
  double multicastCost = 0.0228, jaggedCost = 0.0687;
  /// How much slower a flat grid is if its tiles are known to differ in length.
  double unevenCost = 0.0211;
  /// The share of a tile's start and end that a persistent CTA still waits for.
  double persistentStart = 0.104;

  // Times that overlap are combined as a p-norm: their sum if p is 1, and the longest as p grows.
  /// Between a multiprocessor's units, for one CTA and for all.
  double unitsNorm = 1.01, busyNorm = 3.78;
  /// Between the CTAs on it, without and with asynchronous dots.
  double ctasNorm = 1.61, asyncCtasNorm = 1.35;
  /// Between a CTA's products and its other work, for one warpgroup and for several.
  double groupNorm = 1.77, groupsNorm = 1.34, skewedGroupNorm = 2.74, skewedGroupsNorm = 2.21;
  /// Between an iteration's work and its prefetches.
  double ringNorm = 2.92;
  /// Between tensor cores and shared memory, and between L2 and DRAM.
  double sharedNorm = 13.6, cacheNorm = 1.84;
};

} // namespace tilec::model
