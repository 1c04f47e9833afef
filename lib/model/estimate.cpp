// A CTA alone on a multiprocessor takes its serial time, in which each op waits for those that it
// depends on. Several hide one another's waits, until the busiest unit bounds them. The card runs
// such groups in waves.
#include "model/estimate.h"

#include "model/traffic.h"
#include "model/work.h"

#include <algorithm>
#include <cmath>

namespace tilec::model {

static double norm(double p, std::initializer_list<double> times) {
  const double longest = std::max(times);
  double sum = 0;
  for (double time : times)
    sum += time == longest ? 1 : time > longest / 50 ? std::pow(time / longest, p) : 0;
  return longest * std::pow(sum, 1 / p);
}

namespace {
/// The cycles that one tile of the grid takes by itself.
struct Serial {
  double average = 0;
  /// That of the longest tile, over the average.
  double longest = 1;
  /// What a persistent CTA takes besides, before its first tile and after its last.
  double once = 0;
};
} // namespace

/// The time of one iteration, in a CTA that has its multiprocessor to itself and moves
/// `rate` bytes in a cycle.
static double serialTime(const Plan &plan, const Work &work, double rate) {
  const Calibration &fit = plan.estimator.calibration;
  const double warpsPerScheduler = plan.choice.warps / 4.0;
  const double idle = std::max(1 / warpsPerScheduler, 1.0);
  const double issue = work.issue * norm(2, {idle, fit.loneIssue / warpsPerScheduler});
  const double arithmetic =
      norm(fit.unitsNorm, {issue, work.specialFunctions * idle}) + work.latency;
  const double products = norm(fit.sharedNorm, {work.tensorCores * idle, work.sharedMemory});
  const double p = plan.choice.warps > 4 ? plan.isSkewed ? fit.skewedGroupsNorm : fit.groupsNorm
                   : plan.isSkewed       ? fit.skewedGroupNorm
                                         : fit.groupNorm;
  const double own = norm(p, {products, arithmetic});

  const double loads = work.bytes - work.ringBytes - work.storedBytes;
  const double stores = work.storedBytes * (plan.choice.subtiles > 1     ? fit.subtiledStoreCost
                                            : plan.choice.persistentCtas ? fit.persistentStoreCost
                                            : plan.hasProducer           ? fit.flatStoreCost
                                                                         : fit.storeCost);
  const double waits = work.waits * fit.loadLatency + (loads + stores) / rate;
  if (work.ringBytes == 0)
    return own + waits;
  // A slot is refilled only once its iteration is over, or for an asynchronous dot the next one.
  const double transfer = work.ringBytes / rate;
  const double round = fit.ringLatency + transfer +
                       own * (!plan.isAnyAsync       ? 1
                              : plan.onlyAccumulates ? fit.slotHold
                                                     : fit.chainSlotHold);
  return norm(fit.ringNorm, {own + waits, transfer, round / plan.stages});
}

static Serial serialOf(const Plan &plan, const std::vector<Work> &works, double rate) {
  const Calibration &fit = plan.estimator.calibration;
  const LaunchChoice &choice = plan.choice;
  Serial serial;
  double ends = 0, most = 0;
  for (size_t i = 0; i < works.size(); ++i) {
    const Geometry::Visits &visits = plan.geometry.loops[i];
    const double time =
        serialTime(plan, works[i], rate) *
        (i == 0 && choice.persistentCtas && plan.canDoubleAccumulators() ? fit.persistentStart : 1);
    serial.average += time * visits.iterations;
    most += time * visits.most;

    // A producer runs ahead into the next loop, so only its first has to fill the rings.
    if (i > 0 && works[i].ringBytes > 0) {
      const double filling = fit.loadLatency + works[i].ringBytes / rate;
      if (plan.hasProducer)
        ends = std::max(ends, filling);
      else
        serial.average += filling * visits.entries;
    }
    if (plan.body.loops[i].isDivisible && choice.reduces) {
      serial.average += fit.clusterReduction;
      for (ExtentId carried : plan.body.loops[i].carried)
        serial.average += 4 * plan.geometry.padded[carried] * choice.cluster / fit.clusterRate;
    }
  }
  serial.longest = std::max(most / serial.average, 1.0);
  ends += fit.ctaStart + (plan.hasProducer ? fit.roleStart : 0) +
          (choice.cluster > 1 ? fit.clusterStart : 0);
  serial.once = choice.persistentCtas ? ends * (1 - fit.persistentStart) : 0;
  serial.average += ends - serial.once;
  if (choice.cluster > 1 && !choice.reduces && !plan.onlyAccumulates)
    serial.average *= 1 + fit.multicastCost;
  return serial;
}

/// The cycles for which a multiprocessor works on `each` tiles, of which `resident` run at a time
/// and each keeps its busiest unit `busy`.
static double cyclesFor(double each, double resident, const Serial &serial, double busy, double p) {
  auto timeOf = [&](double together) {
    const double others = std::pow(std::pow(together, p) - 1, 1 / p);
    return together < 1 ? 0 : norm(p, {std::max(serial.average, busy), others * busy});
  };
  // Tiles of unequal length end at different times, and so leave no last wave.
  if (serial.longest > 1.2) {
    const double together = std::min(std::ceil(each), resident), wave = timeOf(together);
    return norm(4, {each / together * wave, serial.longest * timeOf(1), wave});
  }
  each = std::ceil(each);
  return std::floor(each / resident) * timeOf(resident) + timeOf(std::fmod(each, resident));
}

Estimator::Estimator(const Sketch &sketch, const Target &target, const Premises &premises)
    : Premises(premises), sketch(sketch), target(target), card(Card::of(target)) {
  for (const Launch &launch : sketch.launches) {
    surveyors.emplace_back(sketch, launch.body);
    heldSurveyors.emplace_back();
    if (launch.held)
      heldSurveyors.back().emplace(sketch, *launch.held);
  }
}

Estimate Estimator::estimate(size_t index, const std::vector<int64_t> &sizes,
                             const Choice &whole) const {
  const Calibration &fit = calibration;
  const Launch &launch = sketch.launches[index];
  const LaunchChoice &choice = whole.launches[index];
  const bool isHeld = launch.held && choice.reduces && choice.cluster >= launch.leastHolders;
  const Body &body = isHeld ? *launch.held : launch.body;
  const Geometry geometry =
      (isHeld ? *heldSurveyors[index] : surveyors[index]).survey(sizes, whole, choice);
  const Plan plan(*this, body, choice, geometry);
  std::vector<Work> works;
  Work work;
  for (size_t i = 0; i < body.loops.size(); ++i)
    work.add(works.emplace_back(Work::of(plan, i)), geometry.loops[i].iterations);

  const double parts = choice.reduces ? choice.cluster : 1;
  double ctas = geometry.tiles() * parts;
  if (choice.cluster > 1 && !choice.reduces && ctas > 0) {
    const double along = geometry.grid[sharingAxis(body, geometry).value_or(0)];
    ctas *= std::ceil(along / choice.cluster) * choice.cluster / along;
  }
  // The CTAs of a cluster must be in one group of multiprocessors, so large ones leave some idle.
  const double sms =
      choice.cluster > 2 ? std::floor(target.smCount * fit.clusterShare) : target.smCount;
  const double each = std::ceil(ctas / sms);
  const double resident = choice.persistentCtas
                              ? std::min<double>(plan.resident, choice.persistentCtas)
                              : plan.resident;

  // What bounds the whole card's traffic is felt by each multiprocessor as a slower link.
  const double l2 = ctas * work.l2Bytes / (fit.l2Rate * target.smCount);
  const double dram =
      dramBytes(body, geometry, choice, sms * resident / parts, fit.cacheShare * card.l2Bytes) /
      (fit.dramShare * card.dramRate) * card.clock;
  const double link = each * work.bytes / fit.portRate;
  const double transfer = norm(fit.cacheNorm, {l2, dram, link}) / std::max(each, 1.0);
  Serial serial = serialOf(plan, works, transfer > 0 ? work.bytes / transfer : 1);
  serial.average += launch.isOrdered ? fit.orderedStart : 0;

  const double busy = norm(
      fit.busyNorm, {norm(fit.sharedNorm, {work.tensorCores, work.sharedMemory}), work.issue,
                     work.specialFunctions, transfer, choice.persistentCtas ? 0 : fit.ctaInterval});
  double cycles = cyclesFor(ctas / sms, resident, serial, busy,
                            plan.isAnyAsync ? fit.asyncCtasNorm : fit.ctasNorm) +
                  serial.once;
  if (choice.persistentCtas && launch.isJagged)
    cycles *= 1 + fit.jaggedCost;
  if (!choice.persistentCtas && !launch.isJagged && serial.longest > 1.2)
    cycles *= 1 + fit.unevenCost;
  const double time = (index == 0 ? fit.firstLaunch : fit.nextLaunch) +
                      std::max(cycles, dram) * (1 + fit.spillCost * plan.spilled) / card.clock;

  const double scale = each / card.clock;
  const std::pair<double, const char *> bounds[] = {
      {work.tensorCores * scale, "tensor cores"},
      {work.issue * scale, "issue slots"},
      {work.specialFunctions * scale, "special function units"},
      {work.sharedMemory * scale, "shared memory"},
      {std::max(l2, link) / card.clock, "L2"},
      {dram / card.clock, "DRAM"},
      {time / 2, "latency"}};
  return {time * std::pow(plan.excess, 4) * (plan.excess > 1 ? 4 : 1),
          std::ranges::max(bounds).second,
          plan.registers + plan.spilled,
          plan.sharedBytes,
          resident,
          ctas / (sms * resident),
          plan.isAllAsync,
          plan.isAnyAsync,
          plan.hasProducer,
          plan.onlyAccumulates && plan.tensorColumns > 0 && !plan.canDoubleAccumulators(),
          plan.excess == 1 && plan.spilled == 0};
}

double Estimator::microseconds(const std::vector<int64_t> &sizes, const Choice &choice) const {
  double total = 0;
  for (size_t launch = 0; launch < sketch.launches.size(); ++launch)
    total += estimate(launch, sizes, choice).microseconds;
  return total;
}

} // namespace tilec::model
