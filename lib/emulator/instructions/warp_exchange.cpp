// Instructions that pass values between the lanes of a warp.
#include "emulator/instructions/lanewise.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

Register takeMembers(Decoder &decoder) {
  decoder.expect("sync");
  return *(decoder.instruction.members = decoder.source(32));
}

/// The lanes that take part with `lane`.
LaneMask peersOf(Warp &warp, Register members, unsigned lane, LaneMask lanes) {
  LaneMask peers = warp.read(members, lane);
  if (!(peers >> lane & 1)) {
    warp.currentLane = lane;
    fail("the thread is not in its own member mask ", hex(peers));
  }
  return peers & lanes;
}

Action decodeShuffle(Decoder &decoder) {
  decoder.expect("b32");
  char mode = decoder.expectOneOf({"up", "down", "bfly", "idx"})[0];
  auto results = decoder.destinationAndPredicate(32);
  Register value = decoder.source(32), selector = decoder.source(32), limits = decoder.source(32);
  Register members = takeMembers(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint32_t> received, inRange;
    for (int lane : SetBits{lanes}) {
      int by = warp.read(selector, lane) & 31, segment = warp.read(limits, lane) >> 8 & 31;
      int bound = (lane & segment) | (warp.read(limits, lane) & 31 & ~segment);
      int from = mode == 'u'   ? lane - by
                 : mode == 'd' ? lane + by
                 : mode == 'b' ? lane ^ by
                               : (lane & segment) | (by & ~segment);
      inRange[lane] = mode == 'u' ? from >= bound : from <= bound;
      from = inRange[lane] ? from : lane;
      // What comes from a lane that does not take part is undefined.
      received[lane] =
          peersOf(warp, members, lane, lanes) >> from & 1 ? warp.read(value, from) : ~0U;
    }
    warp.commit(results.first, received.data(), lanes);
    warp.commit(results.second, inRange.data(), lanes);
  };
}

Action decodeVote(Decoder &decoder) {
  std::string_view mode = decoder.expectOneOf({"all", "any", "uni", "ballot"});
  Register result = decoder.destination(decoder.type().bits), vote = decoder.condition();
  Register members = takeMembers(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    LaneMask votes = warp.test(vote);
    for (unsigned lane : SetBits{lanes}) {
      LaneMask peers = peersOf(warp, members, lane, lanes), yes = votes & peers;
      warp.write(result, lane,
                 mode == "ballot" ? yes
                 : mode == "any"  ? yes != 0
                                  : yes == peers || (mode == "uni" && yes == 0));
    }
  };
}

using Combine = uint32_t (*)(uint32_t, uint32_t);

template <bool Least, bool PropagatesNan>
uint32_t floatExtremum(uint32_t a, uint32_t b) {
  return encodeFloat(extremum<Least, PropagatesNan>(decodeFloat(a, f32), decodeFloat(b, f32)), f32);
}

template <class T>
Combine integerExtremum(bool least) {
  if (least)
    return [](uint32_t a, uint32_t b) -> uint32_t { return std::min<T>(a, b); };
  return [](uint32_t a, uint32_t b) -> uint32_t { return std::max<T>(a, b); };
}

Combine takeReduction(Decoder &decoder, Type type) {
  if (decoder.accept("add"))
    return [](uint32_t a, uint32_t b) { return a + b; };
  if (decoder.accept("and"))
    return [](uint32_t a, uint32_t b) { return a & b; };
  if (decoder.accept("or"))
    return [](uint32_t a, uint32_t b) { return a | b; };
  if (decoder.accept("xor"))
    return [](uint32_t a, uint32_t b) { return a ^ b; };
  bool least = decoder.expectOneOf({"min", "max"}) == "min";
  if (type.kind != Type::Float)
    return type.kind == Type::Signed ? integerExtremum<int32_t>(least)
                                     : integerExtremum<uint32_t>(least);
  if (decoder.accept("NaN"))
    return least ? floatExtremum<true, true> : floatExtremum<false, true>;
  return least ? floatExtremum<true, false> : floatExtremum<false, false>;
}

Action decodeReduce(Decoder &decoder) {
  Type type = decoder.type();
  Combine combine = takeReduction(decoder, type);
  uint32_t keep = type.kind == Type::Float && decoder.accept("abs") ? 0x7fffffff : ~0U;
  Register result = decoder.destination(32), value = decoder.source(32);
  Register members = takeMembers(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    for (LaneMask left = lanes; left != 0;) {
      unsigned first = std::countr_zero(left);
      LaneMask peers = peersOf(warp, members, first, left);
      uint32_t total = warp.read(value, first) & keep;
      for (unsigned lane : SetBits{peers & ~(1U << first)})
        total = combine(total, warp.read(value, lane) & keep);
      for (unsigned lane : SetBits{peers})
        warp.write(result, lane, total);
      left &= ~peers;
    }
  };
}

Action decodeElect(Decoder &decoder) {
  auto results = decoder.destinationAndPredicate(32);
  Register members = takeMembers(decoder);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      unsigned leader = std::countr_zero(peersOf(warp, members, lane, lanes));
      warp.write(results.first, lane, leader);
      warp.write(results.second, lane, lane == leader);
    }
  };
}

Action decodeActiveMask(Decoder &decoder) {
  decoder.expect("b32");
  return [result = decoder.destination(32)](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes})
      warp.write(result, lane, lanes);
  };
}

} // namespace

OpcodeTable warpOpcodes() {
  return {{"shfl", decodeShuffle},
          {"vote", decodeVote},
          {"redux", decodeReduce},
          {"elect", decodeElect},
          {"activemask", decodeActiveMask}};
}

} // namespace tilec::emulator
