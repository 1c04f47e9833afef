#include "emulator/instructions/addressing.h"

#include <cstring>

namespace tilec::emulator {
namespace {

std::string_view nameOf(Space space) {
  return space == Space::Shared      ? "shared"
         : space == Space::Local     ? "local"
         : space == Space::Parameter ? "parameter"
                                     : "global";
}

void checkBounds(Location location, uint32_t size, uint64_t extent) {
  if (location.address + size > extent)
    fail("out-of-bounds access to ", size, " bytes of ", nameOf(location.space), " memory at ",
         hex(location.address), "; there are ", extent);
}

std::byte *localBytes(Warp &warp, Location location, uint32_t size) {
  uint32_t extent = warp.cta.kernel.localBytes;
  checkBounds(location, size, extent);
  return &warp.local[size_t(warp.currentLane) * extent + location.address];
}

} // namespace

void failMisaligned(Location location, uint32_t alignment) {
  fail("misaligned access to ", nameOf(location.space), " memory at ", hex(location.address),
       ": it needs ", alignment, " bytes of alignment");
}

void failNotOwn(const Cta &cta, uint32_t address, uint32_t size) {
  cta.checkSharedBounds(address, size);
  fail("the address ", hex(address), " is in the CTA of rank ", rankOf(address),
       ", and this operand must be in the CTA's own shared memory");
}

const std::byte *load(Warp &warp, const Access &access, Location location, uint32_t size) {
  Cta &cta = warp.cta;
  ++warp.cluster.accesses;
  switch (location.space) {
  case Space::Shared:
    return cta.sharedAt(warp, access.stamp, location.address, size)
        .read(access, sharedOffsetOf(location.address), size);
  case Space::Local:
    return localBytes(warp, location, size);
  case Space::Parameter:
    checkBounds(location, size, cta.launch.parameters.size());
    return &cta.launch.parameters[location.address];
  default:
    return warp.cluster.global.read(access, location.address, size);
  }
}

void store(Warp &warp, const Access &access, Location location, uint32_t size, const void *value) {
  ++warp.cluster.accesses;
  switch (location.space) {
  case Space::Shared:
    return warp.cta.sharedAt(warp, access.stamp, location.address, size)
        .write(access, sharedOffsetOf(location.address), size, value);
  case Space::Local:
    std::memcpy(localBytes(warp, location, size), value, size);
    return;
  case Space::Parameter:
    fail("a kernel's parameters are read-only");
  default:
    return warp.cluster.global.write(access, location.address, size, value);
  }
}

bool takeCacheHints(Decoder &decoder) {
  decoder.acceptOneOf({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  decoder.acceptOneOf({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
                       "L1::evict_last", "L1::no_allocate"});
  decoder.acceptOneOf({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  decoder.acceptOneOf({"L2::64B", "L2::128B", "L2::256B"});
  return decoder.accept("L2::cache_hint");
}

Multicast::Multicast(Decoder &decoder) {
  if (decoder.accept("multicast::cluster"))
    mask = decoder.source(16);
}

SetBits Multicast::ranks(Warp &warp, unsigned lane, uint32_t address) const {
  return mask ? warp.cluster.ranksOf(warp.read(*mask, lane)) : SetBits{1U << rankOf(address)};
}

MemoryOrder::MemoryOrder(Decoder &decoder) {
  std::string_view order =
      decoder.acceptOneOf({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel"});
  atomic =
      order.empty() ? decoder.opcode() == "atom" || decoder.opcode() == "red" : order != "weak";
  std::string_view scope = decoder.acceptOneOf({"cta", "cluster", "gpu", "sys"});
  leavesCta = atomic && scope != "cta";
  leavesCluster = leavesCta && scope != "cluster";
  acquires = order == "acquire" || order == "acq_rel";
  releases = order == "release" || order == "acq_rel";
  decoder.kernel.ordersGrid |= leavesCluster && (acquires || releases);
}

void MemoryOrder::before(Warp &warp) const {
  if (releases && leavesCta)
    warp.publishStores();
  if (releases)
    warp.release(warp.cta.fences);
  if (leavesCta && warp.cluster.size > 1)
    warp.cluster.fences.join(warp.cta.fences);
  if (releases && leavesCluster)
    warp.cluster.global.gridOrder.release(warp);
}

void MemoryOrder::noteRead(Warp &warp, Location location) const {
  if (leavesCluster && location.space == Space::Global && warp.cta.kernel.ordersGrid)
    warp.cluster.global.gridOrder.noteAtomicRead(warp, location.address, acquires);
}

void MemoryOrder::noteWrite(Warp &warp, Location location) const {
  // Another warp may be polling.
  warp.cluster.events += atomic;
  if (leavesCluster && location.space == Space::Global && warp.cta.kernel.ordersGrid)
    warp.cluster.global.gridOrder.noteAtomicWrite(warp, location.address, releases);
}

void MemoryOrder::after(Warp &warp) const {
  if (leavesCta)
    warp.cta.fences.join(warp.cluster.fences);
  if (acquires)
    warp.known.clock.join(warp.cta.fences);
}

unsigned takeVectorLength(Decoder &decoder) {
  std::string_view vector = decoder.acceptOneOf({"v2", "v4", "v8"});
  return vector.empty() ? 1 : vector[1] - '0';
}

} // namespace tilec::emulator
