#include "emulator/cta.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

std::string nameOfShared(uint32_t address) { return "shared memory at " + hex(address); }

uint32_t roundUpTo16(uint32_t bytes) { return (bytes + 15) & ~15U; }

} // namespace

Cta::Cta(const Launch &launch)
    : launch(launch), kernel(launch.kernel), global(kernel, launch.memory),
      shared(kernel, kernel.sharedGranule, nameOfShared), mbarriers(*this), tensorMemory(kernel),
      sharedEnd(kernel.dynamicSharedBase + launch.options.dynamicSharedBytes) {
  shared.reserve(roundUpTo16(sharedEnd));
  for (unsigned first = 0; first < launch.options.threads; first += warpSize)
    warps.emplace_back(*this, first / warpSize);
}

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
uint64_t Cta::random() {
  uint64_t bits = randomState += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

void Cta::start(uint64_t block) {
  const auto &grid = launch.options.grid;
  position = {uint32_t(block % grid[0]), uint32_t(block / grid[0] % grid[1]),
              uint32_t(block / grid[0] / grid[1])};
  randomState = launch.options.seed;
  randomState = random() ^ block;
  now = accesses = 0;
  completions.clear();
  barriers = {};
  fences = {};
  lastBulkCopies.clear();
  global.reset();
  shared.forget(0, roundUpTo16(sharedEnd));
  mbarriers.reset();
  tensorMemory.reset();
  for (Warp &warp : warps) {
    unsigned lanes = std::min(warpSize, launch.options.threads - warp.index * warpSize);
    warp.start(allLanes >> (warpSize - lanes));
  }
  runningWarps = warps.size();
}

Warp *Cta::pickWarp() {
  size_t first = random() % warps.size();
  for (size_t i = 0; i < warps.size(); ++i)
    if (Warp &warp = warps[(first + i) % warps.size()]; warp.runnable())
      return &warp;
  return nullptr;
}

void Cta::run(uint64_t block) {
  start(block);
  while (runningWarps > 0) {
    if (launch.isCancelled.load(std::memory_order_relaxed))
      fail("the launch was interrupted");
    while (!completions.empty() && completions.begin()->first <= now)
      completeNext();
    Warp *warp = pickWarp();
    if (!warp && completions.empty())
      reportDeadlock();
    if (!warp) {
      completeNext();
      continue;
    }
    // Short turns interleave finely; long ones let a warp run far ahead of the others.
    now += warp->run(uint64_t(1) << random() % 12);
    if (warp->finished()) {
      --runningWarps;
      for (unsigned id = 0; id < barriers.size(); ++id)
        openIfFull(id);
    } else if (now + accesses > launch.options.stepLimit) {
      warp->report(concat("the kernel seems endless: this CTA has taken more than ",
                          launch.options.stepLimit, " steps"));
    }
  }
  checkNothingInFlight();
}

uint64_t Cta::completeLater(std::function<void()> completion, uint64_t notBefore) {
  uint64_t due = std::max(notBefore, now + (uint64_t(1) << random() % 14));
  completions.emplace(due, std::move(completion));
  return due;
}

void Cta::completeNext() {
  completions.extract(completions.begin()).mapped()();
  ++events;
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
  ++events;
}

void Cta::checkSharedBounds(uint64_t address, uint64_t size) const {
  if (address < sharedBase || address + size > sharedEnd)
    fail("out-of-bounds access to ", size, " bytes of ", nameOfShared(address),
         "; the CTA's runs from ", hex(sharedBase), " to ", hex(sharedEnd));
}

void Cta::reportDeadlock() const {
  std::string text = "deadlock: no warp can go on";
  for (const Warp &warp : warps)
    if (!warp.finished())
      text += "\n  " + warp.describeWait();
  std::ranges::find_if_not(warps, &Warp::finished)->report(text + mbarriers.describe());
}

void Cta::checkNothingInFlight() {
  VectorClock known;
  for (const Warp &warp : warps)
    known.join(warp.known.clock);
  auto reportAt = [&](const Stamp &stamp, unsigned warp, std::string_view problem) {
    warps[warp].pc = stamp.pc;
    warps[warp].report(problem);
  };
  for (const auto &[agent, last] : lastBulkCopies)
    if (last.stamp.time > known[agent])
      reportAt(last.stamp, last.warp,
               concat("the CTA exits while this bulk copy may still be using its shared memory; it "
                      "needs ",
                      remedy(last.stamp)));
  if (auto leak = tensorMemory.leak())
    reportAt(*leak, leak->warp(), "the tensor memory allocated here is never freed");
}

} // namespace tilec::emulator
