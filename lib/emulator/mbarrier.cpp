#include "emulator/mbarrier.h"

#include "emulator/cluster.h"

#include <algorithm>
#include <cstring>

namespace tilec::emulator {
namespace {

// A live mbarrier's bytes in shared memory hold this plus its index. Its uses then count as reads
// and are ordered like any others, and a stray store over it is noticed.
constexpr uint64_t tag = 0x6d62617272000000;
constexpr uint64_t countLimit = 1 << 20;

} // namespace

void Mbarrier::update(int64_t arrivals, int64_t bytes) {
  if (pendingArrivals + arrivals < 0)
    fail("too many arrivals: phase ", phase, " of the mbarrier at ", hex(address), " expects ",
         pendingArrivals, " more");
  pendingArrivals += arrivals;
  pendingBytes += bytes;
  if (pendingArrivals != 0 || pendingBytes != 0)
    return;
  ++phase;
  pendingArrivals = arrivalsPerPhase;
  completed = arrived;
}

void Mbarriers::checkAddress(uint32_t address) const {
  if (address % sizeof(tag) != 0)
    fail("misaligned mbarrier at ", hex(address), ": it needs 8 bytes of alignment");
  cta.checkSharedBounds(address, sizeof(tag));
}

void Mbarriers::initialize(Warp &warp, uint32_t address, uint64_t arrivals) {
  checkAddress(address);
  if (arrivals == 0 || arrivals >= countLimit)
    fail("an mbarrier's count must be from 1 to ", countLimit - 1, ", not ", arrivals);
  size_t index = std::ranges::find(all, address, &Mbarrier::address) - all.begin();
  if (index == maxMbarriers)
    fail("the emulator follows at most ", maxMbarriers, " mbarriers in a CTA");
  Mbarrier &barrier = index == all.size() ? all.emplace_back() : all[index];
  uint64_t contents = tag + index;
  cta.shared.write(warp.access(), sharedOffsetOf(address), sizeof(contents), &contents);
  // The count of copies carries on, since warps remember how far it has got.
  barrier.address = address;
  barrier.agent = agentOfMbarrier(cta.rank, index);
  barrier.initialized = warp.access().stamp;
  barrier.isFenced = false;
  barrier.pendingArrivals = barrier.arrivalsPerPhase = arrivals;
  barrier.pendingBytes = 0;
  barrier.phase = 0;
  barrier.arrived.times.assign(warp.known.clock.times.size(), 0);
  barrier.completed = {};
}

void Mbarriers::invalidate(Warp &warp, uint32_t address) {
  find(warp, address).initialized = {};
  uint64_t contents = 0;
  cta.shared.write(warp.access(), sharedOffsetOf(address), sizeof(contents), &contents);
}

void Mbarriers::fence(const Warp &warp) {
  for (Mbarrier &barrier : all)
    barrier.isFenced |= warp.access().knows(barrier.initialized);
}

Mbarrier &Mbarriers::findRemote(const Warp &warp, uint32_t address) {
  checkAddress(address);
  cta.checkRunning(warp);
  auto found = std::ranges::find(all, address, &Mbarrier::address);
  if (found == all.end() || found->initialized.time == 0)
    fail("no mbarrier is initialised at ", hex(address), ", in the CTA of rank ", cta.rank);
  if (!warp.access().knows(found->initialized))
    fail("race on the mbarrier at ", hex(address),
         ": this use is not ordered after its "
         "initialisation by ",
         explain(found->initialized, cta.kernel, warp.cta.rank));
  if (!found->isFenced && warp.access().crossesCtas(found->initialized))
    fail("missing fence.mbarrier_init: the mbarrier at ", hex(address), " was initialised by ",
         emulator::describe(found->initialized, cta.kernel, warp.cta.rank),
         ", and only a relaxed arrival has followed");
  return *found;
}

Mbarrier &Mbarriers::findToSignal(Warp &warp, uint32_t address) {
  return &warp.cta == &cta ? find(warp, address) : findRemote(warp, address);
}

Mbarrier &Mbarriers::find(Warp &warp, uint32_t address) {
  checkAddress(address);
  Access access = warp.access();
  if (&warp.cta != &cta) {
    findRemote(warp, address);
    cta.mustOutlive(warp, access.stamp);
    // An atomic read needs no release of the initialisation, for which the fence may stand in.
    access.stamp.atomic = true;
  }
  uint64_t contents = 0;
  std::memcpy(&contents, cta.shared.read(access, sharedOffsetOf(address), sizeof(tag)),
              sizeof(tag));
  if (contents - tag >= all.size())
    fail("no mbarrier is initialised at ", hex(address));
  return all[contents - tag];
}

std::string Mbarriers::describe() const {
  std::string text;
  for (const Mbarrier &barrier : all)
    text += concat("\n  phase ", barrier.phase, " of the mbarrier at ", hex(barrier.address),
                   " lacks ", barrier.pendingArrivals, " of ", barrier.arrivalsPerPhase,
                   " arrivals and ", barrier.pendingBytes, " bytes");
  return text;
}

} // namespace tilec::emulator
