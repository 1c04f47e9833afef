#include "model/work.h"

#include "model/traffic.h"

#include <algorithm>
#include <cmath>

namespace tilec::model {

/// What a multiprocessor does in a cycle.
constexpr double instructionRate = 4, specialFunctionRate = 16, sharedRate = 128;

static void addAsyncDot(const Plan &plan, const Dot &dot, Work &work) {
  const Calibration &fit = plan.estimator.calibration;
  const std::vector<double> &size = plan.geometry.padded;
  const bool isTransposed = size[dot.rows] < 64;
  const double rows = size[isTransposed ? dot.columns : dot.rows];
  const double columns = size[isTransposed ? dot.rows : dot.columns];
  const double bits = dot.isScaled && plan.tensorColumns == 0 ? 16 : dot.bits;
  const double depthBytes = size[dot.depth] * bits / 8 * dot.products;

  const double rowsAtOnce = plan.tensorColumns > 0 ? 128 : 64;
  const double bands = std::ceil(rows / rowsAtOnce);
  const double sharers =
      plan.tensorColumns > 0 ? 1 : std::max(plan.choice.warps / 4.0 / bands, 1.0);
  const double width = std::clamp(columns / sharers, 8.0, 256.0);
  work.tensorCores += bands * rowsAtOnce * std::max(columns, 16 * sharers) * depthBytes / 2 /
                      (plan.estimator.card.tensorRate * fit.asyncShare);
  const double read = bands * columns / (plan.isPaired ? 2 : 1) +
                      (dot.isLhsLoaded && !dot.isWide ? rows * std::ceil(columns / width) : 0);
  work.sharedMemory += fit.sharedCost * read * depthBytes / sharedRate;
  if (dot.isWide || (dot.isScaled && plan.tensorColumns == 0))
    work.issue +=
        fit.splitCost * (rows * sharers + columns) * size[dot.depth] / 32 / instructionRate;
  // Two warpgroups that hold parts of the same rows must exchange them for the next dot.
  if (!dot.isLhsLoaded && sharers > 1)
    work.latency += fit.stagingLatency + rows * depthBytes * (1 + sharers) / sharedRate;
  // A transposed product that is used at once must be turned back, through shared memory.
  if (isTransposed && !dot.accumulates)
    work.latency += 2 * fit.stagingLatency + 2 * 4 * rows * columns / sharedRate;
  if (dot.isFp8 && dot.accumulates && plan.tensorColumns == 0)
    work.issue += rows * columns * std::ceil(size[dot.depth] / 128) / 32 / instructionRate;
  if (!dot.accumulates || (dot.isFp8 && plan.tensorColumns == 0))
    work.latency += fit.asyncLatency;
}

static void addSyncDot(const Plan &plan, const Dot &dot, Work &work) {
  const Calibration &fit = plan.estimator.calibration;
  const std::vector<double> &size = plan.geometry.padded;
  const double batch = size[dot.batch], warps = plan.choice.warps, depth = size[dot.depth];
  const double bits = dot.isFp8 || dot.isScaled ? 16 : dot.bits;
  if (bits == 0 || depth * bits < 256) {
    const double sums = batch * size[dot.rows] * size[dot.columns];
    work.issue += 2 * std::max(sums, plan.threads) * depth / 32 / instructionRate;
    work.latency += fit.stagingLatency;
    return;
  }

  // Each warp gets as square a part as it can, and spare warps repeat another's.
  const double sharers = std::max(warps / batch, 1.0);
  const double allRows = std::max(size[dot.rows], 16.0),
               allColumns = std::max(size[dot.columns], 8.0);
  const double part = std::max(allRows * allColumns / sharers, 16.0 * 8);
  const double rows =
      std::clamp(dot.isLhsLoaded ? std::sqrt(part) : allRows / sharers,
                 std::max(16.0, part / allColumns), std::max(allRows, part / allColumns));
  const double parts = batch * sharers, steps = depth * bits / 256 * dot.products;
  const double instructions = parts * part / (16 * 8) * steps;
  const double share = plan.estimator.target.asyncMma.empty() ? 0.9 : fit.syncShare;
  const double rate = std::min(plan.estimator.card.tensorRate, 2048.0) * share;
  work.tensorCores += instructions * 16 * 8 * 16 / rate;

  const double elements = parts * ((dot.isLhsLoaded ? rows : 0) + part / rows) * depth;
  const double bytes = elements * (dot.isWide ? 4 : bits / 8);
  work.sharedMemory += fit.syncSharedCost * bytes / sharedRate;
  work.issue += (instructions + bytes / 512 +
                 (dot.isWide || dot.isFp8 || dot.isScaled ? fit.splitCost * elements / 32 : 0)) /
                instructionRate;
  // A left operand that is computed must first be brought into the layout of fragments.
  if (!dot.isLhsLoaded)
    work.issue += fit.fragmentCost * parts * rows * depth / 32 / instructionRate;
  work.latency += fit.syncLatency + fit.chainLatency * steps;
}

static void addExchange(const Plan &plan, const Exchange &exchange, Work &work) {
  const Calibration &fit = plan.estimator.calibration;
  const std::vector<double> &size = plan.geometry.padded;
  const double length = size[exchange.axis],
               each = std::max(size[exchange.tile] / plan.threads, 1.0);
  // Threads take vectors along the last axis first. Four of them hold a row of a dot's result.
  const double vector = std::min(each, plan.estimator.aligned ? 8.0 : 1.0),
               inner = size[exchange.inner];
  const double before = std::max(inner / vector, 1.0);
  double sharers = inner > 1 ? std::clamp(plan.threads / before, 1.0, length)
                             : std::clamp(length / vector, 1.0, plan.threads);
  bool crossesWarps = sharers * before > 32 && sharers > 1;
  if (plan.hasDots && inner == 1) {
    const double rowWarps = std::max(size[exchange.tile] / length / 16, 1.0);
    crossesWarps = plan.choice.warps > rowWarps;
    sharers = std::min(4 * std::max(plan.choice.warps / rowWarps, 1.0), length);
  }
  const double levels = std::log2(sharers), rows = std::max(each * sharers / length, 1.0);

  double instructions = 0, rounds = 1;
  if (exchange.kind == Exchange::Kind::Reduction) {
    instructions = each + 2 * rows * levels + (crossesWarps ? 6 * rows : 0);
  } else if (exchange.kind == Exchange::Kind::Scan) {
    instructions = fit.scanCost * (each + each / vector * levels);
    rounds = 2;
  } else {
    // A bitonic network, whose steps between threads cost a shuffle and a selection more.
    const double all = std::log2(length), kept = std::log2(size[exchange.kept]);
    const double steps = kept * (kept + 1) / 2 + (kept < all ? kept + 2 : 0);
    const double far = std::max(all - std::log2(std::min(each, length)), 0.0);
    const double farSteps = kept < all ? far * std::min(size[exchange.kept], each * sharers) / each
                                       : far * (far + 1) / 2;
    instructions = each * (fit.sortCost * steps + fit.sortShuffleCost * farSteps);
    rounds = std::max(far, 1.0);
  }
  work.issue += instructions * plan.choice.warps / instructionRate;
  work.latency +=
      rounds * (fit.shuffleLatency * levels + (crossesWarps ? fit.crossWarpLatency : 0));
  if (plan.choice.reduces && plan.estimator.sketch.extents[exchange.axis].isDivided)
    work.latency += fit.clusterReduction;
}

static void addAccess(const Plan &plan, const Access &access, size_t loop, Work &work) {
  const Calibration &fit = plan.estimator.calibration;
  const double run = plan.geometry.padded[access.run] * access.elementBytes;
  const double waste =
      plan.geometry.padded[access.tile] > 1 ? fit.runWaste / std::max(run, 4.0) : 0;
  const double bytes = plan.geometry.valid[access.tile] * access.elementBytes * (1 + waste) *
                       (access.isAtomic ? fit.atomicCost : 1);
  const bool isInRing = plan.isInRing(access, loop), usesTma = plan.usesTma(access);
  work.bytes += bytes;
  work.ringBytes += isInRing ? bytes : 0;
  const bool isShared = plan.choice.cluster > 1 && !plan.choice.reduces && isInRing && usesTma &&
                        !(access.axes >> sharingAxis(plan.body, plan.geometry).value_or(0) & 1);
  work.l2Bytes += bytes / (isShared ? plan.choice.cluster : 1);
  if (isShared && plan.isPaired) {
    work.bytes -= bytes / 2;
    work.ringBytes -= bytes / 2;
  }

  const double vector = plan.estimator.aligned ? std::clamp(run, 1.0 * access.elementBytes, 16.0)
                                               : access.elementBytes;
  const double vectors = std::max(plan.bytesOf(access) / vector, plan.threads) / 32;
  if (!usesTma)
    work.issue += fit.accessInstructions * vectors * (access.isIndexed ? 2 : 1) / instructionRate;
  if (isInRing && !usesTma && plan.hasProducer)
    work.latency += fit.gatherLatency;
  if (isInRing || usesTma || access.isOperand) {
    const double passes = access.isOperand ? fit.fillCost : 2;
    work.sharedMemory +=
        passes * plan.bytesOf(access) / (isShared && plan.isPaired ? 2 : 1) / sharedRate;
    work.issue += access.isOperand ? 0 : vectors / instructionRate;
  }

  const bool isInRegisters = loop > 0 && access.isPrefetchable && plan.choice.stages > 1 &&
                             plan.body.loops[loop].canPrefetch &&
                             plan.geometry.padded[access.tile] <= 8 * plan.threads;
  if (access.writes)
    work.storedBytes += bytes;
  else if (!isInRing && !isInRegisters)
    work.waits = std::max(work.waits, access.indirections + 1.0);
}

void Work::add(const Work &other, double iterations) {
  for (double Work::*unit : {&Work::tensorCores, &Work::issue, &Work::specialFunctions,
                             &Work::sharedMemory, &Work::bytes, &Work::l2Bytes})
    this->*unit += other.*unit * iterations;
}

Work Work::of(const Plan &plan, size_t place) {
  const Calibration &fit = plan.estimator.calibration;
  const Loop &loop = plan.body.loops[place];
  Work work;
  work.issue = (place == 0 ? fit.tileInstructions : fit.loopInstructions) * plan.choice.warps /
               instructionRate;
  for (const Access &access : loop.accesses)
    addAccess(plan, access, place, work);
  for (const Dot &dot : loop.dots) {
    (plan.isAsync(dot) ? addAsyncDot : addSyncDot)(plan, dot, work);
    if (!dot.isRhsLoaded || (dot.isWide && plan.isAsync(dot)))
      work.latency += fit.stagingLatency;
  }
  for (const Arithmetic &each : loop.arithmetic) {
    const double elements = std::max(plan.geometry.padded[each.tile], plan.threads);
    work.issue += fit.pointwiseCost * each.instructions * elements / 32 / instructionRate;
    work.specialFunctions += each.specialFunctions * elements / specialFunctionRate;
  }
  for (const Exchange &exchange : loop.exchanges)
    addExchange(plan, exchange, work);
  if (work.ringBytes > 0)
    work.latency += plan.hasProducer ? fit.queueLatency : fit.barrierLatency;
  return work;
}

} // namespace tilec::model
