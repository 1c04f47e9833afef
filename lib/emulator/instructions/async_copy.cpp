// cp.async. The bytes move at once; the stamps they carry keep them off limits until the wait.
#include "emulator/instructions/addressing.h"

#include <cstring>

namespace tilec::emulator {
namespace {

Action copyAsync(Decoder &decoder) {
  bool onlyWide = decoder.expectOneOf({"ca", "cg"}) == "cg";
  decoder.expectOneOf({"shared", "shared::cta"});
  decoder.expect("global");
  bool hasPolicy = takeCacheHints(decoder);
  Address to = decoder.address(), from = decoder.address();
  uint64_t size = decoder.immediate();
  if (size != 16 && (onlyWide || (size != 4 && size != 8)))
    fail("cp.async copies 16 bytes, or with .ca 4 or 8, not ", size);
  // How many bytes to read, or as a predicate whether to read none. The rest become zero.
  Register limit = decoder.operandsLeft() <= size_t(hasPolicy) ? decoder.literal(size, 32)
                   : decoder.nextBits() == 1                   ? decoder.condition()
                                                               : decoder.source(32);
  if (hasPolicy)
    decoder.source(64);
  decoder.accesses(Space::Shared, size, true);

  return [=](Warp &warp, LaneMask lanes) {
    Access access = warp.access(Copies);
    LaneMask ignored = limit.bits == 1 ? warp.test(limit) : 0;
    for (unsigned lane : SetBits{lanes}) {
      access.stamp.lane = warp.currentLane = lane;
      uint64_t count = limit.bits != 1 ? warp.read(limit, lane) : ignored >> lane & 1 ? 0 : size;
      if (count > size)
        fail("cp.async is asked to read ", count, " bytes of ", size);
      std::array<std::byte, 16> bytes{};
      if (count > 0)
        std::memcpy(bytes.data(),
                    load(warp, access, locate(warp, Space::Global, from, lane, size), count),
                    count);
      store(warp, access, locate(warp, Space::Shared, to, lane, size), size, bytes.data());
    }
  };
}

Action arriveWhenCopied(Decoder &decoder) {
  decoder.expect("arrive");
  decoder.acceptOneOf({"shared", "shared::cta"});
  decoder.expect("b64");
  // Without .noinc the arrival is one more than the mbarrier was told to expect.
  bool isExtra = !decoder.accept("noinc");
  return [=, address = decoder.address()](Warp &warp, LaneMask lanes) {
    // Lanes that name one mbarrier arrive together.
    std::map<Agent, std::pair<Mbarrier *, unsigned>> arrivals;
    for (unsigned lane : SetBits{lanes}) {
      Mbarrier &barrier = findMbarrier(warp, address, lane);
      barrier.update(isExtra, 0);
      arrivals[barrier.agent] = {&barrier, arrivals[barrier.agent].second + 1};
    }
    for (const auto &[agent, each] : arrivals)
      arriveOnCompletion(warp, *each.first, Copies, each.second);
  };
}

} // namespace

Action decodeCopy(Decoder &decoder) {
  decoder.expect("async");
  if (decoder.accept("bulk"))
    return decodeBulkCopy(decoder);
  if (decoder.accept("mbarrier"))
    return arriveWhenCopied(decoder);
  if (decoder.accept("commit_group"))
    return [](Warp &warp, LaneMask) { warp.commitGroup(Copies); };
  if (decoder.accept("wait_group"))
    return
        [pending = decoder.immediate()](Warp &warp, LaneMask) { warp.waitGroups(Copies, pending); };
  if (decoder.accept("wait_all"))
    return [](Warp &warp, LaneMask) {
      warp.commitGroup(Copies);
      warp.waitGroups(Copies, 0);
    };
  return copyAsync(decoder);
}

} // namespace tilec::emulator
