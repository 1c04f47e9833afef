#include "emulator/cta.h"

#include "emulator/cluster.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

std::string nameOfShared(uint32_t address) { return "shared memory at " + hex(address); }

uint32_t roundUpTo16(uint32_t bytes) { return (bytes + 15) & ~15U; }

} // namespace

Cta::Cta(Cluster &cluster, unsigned rank)
    : cluster(cluster), launch(cluster.launch), kernel(launch.kernel), rank(rank),
      shared(kernel, rank, kernel.sharedGranule, nameOfShared), mbarriers(*this),
      tensorMemory(kernel, rank),
      sharedEnd(kernel.dynamicSharedBase + launch.options.dynamicSharedBytes) {
  shared.reserve(roundUpTo16(sharedEnd));
  for (unsigned first = 0; first < launch.options.threads; first += warpSize)
    warps.emplace_back(*this, first / warpSize);
}

void Cta::start(const Extents &where) {
  position = where;
  barriers = {};
  fences = {};
  lastUses.clear();
  pairSteps.clear();
  hasSeenRefusal = false;
  shared.forget(0, roundUpTo16(sharedEnd));
  mbarriers.reset();
  tensorMemory.reset();
  for (Warp &warp : warps) {
    unsigned lanes = std::min(warpSize, launch.options.threads - warp.index * warpSize);
    warp.start(allLanes >> (warpSize - lanes));
  }
  runningWarps = warps.size();
}

void Cta::retireWarp() {
  --runningWarps;
  for (unsigned id = 0; id < barriers.size(); ++id)
    openIfFull(id);
  if (hasExited())
    checkNothingInFlight();
}

void Cta::arrive(Warp &warp, uint64_t id, std::optional<uint64_t> threads, bool waits,
                 LaneMask votes, std::function<void(unsigned, unsigned)> deliver) {
  if (id >= barriers.size())
    fail("there is no barrier ", id, "; the last is ", barriers.size() - 1);
  if (threads && (*threads == 0 || *threads % warpSize != 0))
    fail("a barrier's thread count must be a positive multiple of 32, not ", *threads);
  NamedBarrier &barrier = barriers[id];
  uint64_t everyone = warps.size() * warpSize;
  if (barrier.arrivedWarps > 0 && threads.value_or(everyone) != barrier.threads.value_or(everyone))
    fail("barrier ", id, " is given ", threads.value_or(everyone), " threads here and ",
         barrier.threads.value_or(everyone), " by a warp that has already arrived");
  barrier.threads = threads;
  ++barrier.arrivedWarps;
  barrier.yesVotes += std::popcount(votes);
  barrier.allVotes += std::popcount(warp.alive);
  if (deliver)
    barrier.deliveries.push_back(std::move(deliver));
  warp.drainLoads();
  warp.release(barrier.clock);
  if (waits)
    warp.barrier = id;
  openIfFull(id);
}

void Cta::openIfFull(unsigned id) {
  NamedBarrier &barrier = barriers[id];
  if (barrier.arrivedWarps == 0 ||
      barrier.arrivedWarps < (barrier.threads ? *barrier.threads / warpSize : runningWarps))
    return;
  for (Warp &warp : warps)
    if (warp.barrier == id) {
      warp.known.clock.join(barrier.clock);
      warp.synchronizeLanes();
      warp.barrier.reset();
    }
  for (const auto &deliver : barrier.deliveries)
    deliver(barrier.yesVotes, barrier.allVotes);
  barrier = {};
  ++cluster.events;
}

void Cta::checkSharedBounds(uint32_t address, uint64_t size) const {
  uint32_t offset = sharedOffsetOf(address);
  if (rankOf(address) >= cluster.size || offset < sharedBase || offset + size > sharedEnd)
    fail("out-of-bounds access to ", size, " bytes of ", nameOfShared(address),
         "; the CTA's runs from ", hex(withRank(sharedBase, rank)), " to ",
         hex(withRank(sharedEnd, rank)),
         cluster.size > 1 ? concat(", and the cluster has ", cluster.size, " CTAs") : "");
}

CheckedMemory &Cta::remoteSharedAt(Warp &warp, const Stamp &stamp, uint32_t address,
                                   uint32_t size) {
  checkSharedBounds(address, size);
  Cta &owner = cluster.ctas[rankOf(address)];
  owner.mustOutlive(warp, stamp);
  return owner.shared;
}

void Cta::checkRunning(const Warp &warp) const {
  if (hasExited())
    fail("access to a CTA that has exited: rank ", rank,
         " must wait, at a cluster barrier or an mbarrier, until the others are done with it");
  if (std::ranges::none_of(warps, [&](const Warp &own) { return warp.known.clock[own.agent] > 0; }))
    fail("access to a CTA that may not have started: nothing orders this after the start of rank ",
         rank, "; it needs a cluster barrier");
}

void Cta::mustOutlive(Warp &warp, const Stamp &stamp) {
  checkRunning(warp);
  lastUses[stamp.agent] = {stamp, &warp};
}

void Cta::checkNothingInFlight() {
  VectorClock known;
  for (const Warp &warp : warps)
    known.join(warp.known.clock);
  auto reportAt = [&](const Stamp &stamp, Warp &warp, std::string_view problem) {
    warp.pc = stamp.pc;
    warp.report(problem);
  };
  for (const auto &[agent, use] : lastUses) {
    if (use.stamp.time <= known[agent])
      continue;
    std::string problem =
        &use.warp->cta == this
            ? "the CTA exits while this bulk copy may still be using its shared memory"
            : concat("access to a CTA that may have exited: rank ", rank,
                     " does not wait for this");
    reportAt(use.stamp, *use.warp, concat(problem, "; it needs ", remedy(use.stamp, rank)));
  }
  if (auto leak = tensorMemory.leak())
    reportAt(*leak, warps[leak->warpIndex()], "the tensor memory allocated here is never freed");
}

} // namespace tilec::emulator
