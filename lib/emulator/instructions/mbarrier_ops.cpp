// The mbarrier instructions.
#include "emulator/instructions/addressing.h"

#include <utility>

namespace tilec::emulator {
namespace {

Mbarriers &mbarriersAt(Warp &warp, uint32_t address) {
  warp.cta.checkSharedBounds(address, 8);
  return warp.cluster.ctas[rankOf(address)].mbarriers;
}

Action initialize(Decoder &decoder) {
  Address address = decoder.address();
  Register count = decoder.source(32);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      warp.cta.mbarriers.initialize(warp, locateShared(warp, address, lane, 8),
                                    warp.read(count, lane));
  };
}

Action invalidate(Decoder &decoder) {
  return [address = decoder.address()](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      warp.cta.mbarriers.invalidate(warp, locateShared(warp, address, lane, 8));
  };
}

/// `sign` is 1 for bytes that are expected, and -1 for bytes that have come.
Action countBytes(Decoder &decoder, Space space, int64_t sign) {
  Address address = decoder.address();
  Register bytes = decoder.source(32);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      findMbarrier(warp, address, lane, space).update(0, sign * int64_t(warp.read(bytes, lane)));
    ++warp.cluster.events;
  };
}

Action arrive(Decoder &decoder, Space space, bool publishes) {
  bool expectsBytes = decoder.accept("expect_tx");
  Register state = decoder.destination(64);
  Address address = decoder.address();
  Register bytes = expectsBytes ? decoder.source(32) : decoder.literal(0, 32);
  Register count = decoder.operandsLeft() > 0 ? decoder.source(32) : decoder.literal(1, 32);
  return [=](Warp &warp, LaneMask lanes) {
    // An arrival speaks for its whole warp, as one elected lane's usually has to.
    warp.synchronizeLanes();
    if (publishes)
      warp.publishStores();
    const Mbarrier *previous = nullptr;
    for (unsigned lane : SetBits{lanes}) {
      Mbarrier &barrier = findMbarrier(warp, address, lane, space);
      if (std::exchange(previous, &barrier) != &barrier)
        barrier.arrived.join(warp.known.clock);
      uint64_t phase = barrier.phase;
      barrier.update(-int64_t(warp.read(count, lane)), warp.read(bytes, lane));
      warp.write(state, lane, phase);
    }
    ++warp.timeOf(Threads);
    ++warp.cluster.events;
  };
}

Action poll(Decoder &decoder) {
  bool byParity = decoder.accept("parity");
  Register result = decoder.destination(1);
  Address address = decoder.address();
  Register phase = decoder.source(byParity ? 32 : 64);
  if (decoder.operandsLeft() > 0)
    decoder.source(32); // How long the hardware may suspend the thread.
  return [=](Warp &warp, LaneMask lanes) {
    const Mbarrier *previous = nullptr;
    for (unsigned lane : SetBits{lanes}) {
      Mbarrier &barrier = findMbarrier(warp, address, lane);
      bool complete = (barrier.phase ^ warp.read(phase, lane)) & 1;
      if (complete && std::exchange(previous, &barrier) != &barrier)
        warp.known.clock.join(barrier.completed);
      warp.write(result, lane, complete);
    }
    if (previous)
      warp.synchronizeLanes();
    else
      warp.pollFailed();
  };
}

} // namespace

Mbarrier &findMbarrier(Warp &warp, const Address &address, unsigned lane, Space space) {
  uint32_t located = locateShared(warp, address, lane, 8, space);
  return mbarriersAt(warp, located).find(warp, located);
}

void checkBesideMbarrier(uint32_t address, uint32_t mbarrier) {
  if (rankOf(address) != rankOf(mbarrier))
    fail("the destination is in the CTA of rank ", rankOf(address),
         ", and its mbarrier in that of rank ", rankOf(mbarrier));
}

CopyToMbarrier::CopyToMbarrier(Warp &warp, uint32_t mbarrier)
    : warp(warp), barrier(mbarriersAt(warp, mbarrier).findToSignal(warp, mbarrier)),
      access{{++barrier.copies, warp.pc, barrier.agent}, warp.known, warp.agent, true, warp.early} {
  warp.cluster.ctas[rankOf(mbarrier)].mustOutlive(warp, access.stamp);
}

void CopyToMbarrier::finish(int64_t bytes, VectorClock released) {
  auto land = [&barrier = barrier, time = access.stamp.time, bytes,
               released = std::move(released)] {
    barrier.arrived.join(released);
    barrier.arrived[barrier.agent] = time;
    barrier.update(0, -bytes);
  };
  barrier.lastCopyDue = warp.cluster.completeLater(std::move(land), barrier.lastCopyDue);
}

void arriveOnCompletion(Warp &warp, Mbarrier &barrier, Stream stream, unsigned arrivals) {
  if (Cta &owner = warp.cluster.ctas[rankOf(barrier.address)]; &owner != &warp.cta)
    owner.mustOutlive(warp, warp.access(stream).stamp);
  VectorClock known;
  warp.release(known);
  known[agentOf(stream, warp.agent)] = warp.closeBatch(stream);
  warp.cluster.completeLater([=, &warp, &barrier, pc = warp.pc] {
    try {
      barrier.arrived.join(known);
      barrier.update(-int64_t(arrivals), 0);
    } catch (const Fault &fault) {
      warp.pc = pc;
      warp.report(fault.what());
    }
  });
}

Action decodeMbarrier(Decoder &decoder) {
  std::string_view operation = decoder.expectOneOf(
      {"init", "inval", "arrive", "expect_tx", "complete_tx", "try_wait", "test_wait"});
  bool releases = decoder.acceptOneOf({"acquire", "release", "relaxed"}) != "relaxed";
  bool leavesCta = decoder.acceptOneOf({"cta", "cluster"}) == "cluster";
  bool isOwn =
      !decoder.accept("shared::cluster") && !decoder.acceptOneOf({"shared", "shared::cta"}).empty();
  Space space = isOwn ? Space::Shared : Space::ClusterShared;
  decoder.expect("b64");
  decoder.accesses(Space::Shared, 8, true);
  return operation == "init"          ? initialize(decoder)
         : operation == "inval"       ? invalidate(decoder)
         : operation == "arrive"      ? arrive(decoder, space, releases && leavesCta)
         : operation == "expect_tx"   ? countBytes(decoder, space, 1)
         : operation == "complete_tx" ? countBytes(decoder, space, -1)
                                      : poll(decoder);
}

} // namespace tilec::emulator
