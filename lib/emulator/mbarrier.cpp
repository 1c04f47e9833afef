#include "emulator/mbarrier.h"

#include "emulator/cta.h"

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
  cta.shared.write(warp.access(), address, sizeof(contents), &contents);
  // The count of copies carries on, since warps remember how far it has got.
  barrier.address = address;
  barrier.agent = agentOfMbarrier(index);
  barrier.pendingArrivals = barrier.arrivalsPerPhase = arrivals;
  barrier.pendingBytes = 0;
  barrier.phase = 0;
  barrier.arrived = barrier.completed = {};
}

void Mbarriers::invalidate(Warp &warp, uint32_t address) {
  find(warp, address);
  uint64_t contents = 0;
  cta.shared.write(warp.access(), address, sizeof(contents), &contents);
}

Mbarrier &Mbarriers::find(Warp &warp, uint32_t address) {
  checkAddress(address);
  uint64_t contents = 0;
  std::memcpy(&contents, cta.shared.read(warp.access(), address, sizeof(tag)), sizeof(tag));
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
