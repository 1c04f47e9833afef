// The mbarrier instructions.
#include "emulator/instructions/addressing.h"

#include <utility>

namespace tilec::emulator {
namespace {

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

Action expectBytes(Decoder &decoder) {
  Address address = decoder.address();
  Register bytes = decoder.source(32);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      findMbarrier(warp, address, lane).update(0, warp.read(bytes, lane));
    ++warp.cta.events;
  };
}

Action arrive(Decoder &decoder) {
  bool expectsBytes = decoder.accept("expect_tx");
  Register state = decoder.destination(64);
  Address address = decoder.address();
  Register bytes = expectsBytes ? decoder.source(32) : decoder.literal(0, 32);
  Register count = decoder.operandsLeft() > 0 ? decoder.source(32) : decoder.literal(1, 32);
  return [=](Warp &warp, LaneMask lanes) {
    // An arrival speaks for its whole warp, as one elected lane's usually has to.
    warp.synchronizeLanes();
    const Mbarrier *previous = nullptr;
    for (unsigned lane : SetBits{lanes}) {
      Mbarrier &barrier = findMbarrier(warp, address, lane);

      if (std::exchange(previous, &barrier) != &barrier)
        barrier.arrived.join(warp.known.clock);
      uint64_t phase = barrier.phase;
      barrier.update(-int64_t(warp.read(count, lane)), warp.read(bytes, lane));
      warp.write(state, lane, phase);
    }
    ++warp.timeOf(Threads);
    ++warp.cta.events;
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

Mbarrier &findMbarrier(Warp &warp, const Address &address, unsigned lane) {
  return warp.cta.mbarriers.find(warp, locateShared(warp, address, lane, 8));
}

void arriveOnCompletion(Warp &warp, Mbarrier &barrier, Stream stream, unsigned arrivals) {
  VectorClock known;
  warp.release(known);
  known[agentOf(stream, warp.index)] = warp.closeBatch(stream);
  warp.cta.completeLater([=, &warp, &barrier, pc = warp.pc] {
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
  std::string_view operation =
      decoder.expectOneOf({"init", "inval", "arrive", "expect_tx", "try_wait", "test_wait"});
  decoder.acceptOneOf({"acquire", "release", "relaxed"});
  decoder.acceptOneOf({"cta", "cluster"});
  decoder.acceptOneOf({"shared", "shared::cta", "shared::cluster"});
  decoder.expect("b64");
  decoder.accesses(Space::Shared, 8, true);
  return operation == "init"        ? initialize(decoder)
         : operation == "inval"     ? invalidate(decoder)
         : operation == "arrive"    ? arrive(decoder)
         : operation == "expect_tx" ? expectBytes(decoder)
                                    : poll(decoder);
}

} // namespace tilec::emulator
