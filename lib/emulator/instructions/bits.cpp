// Moves, logic, shifts and bit fields.
#include "emulator/instructions/lanewise.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

/// A predicate is a word whose low bit counts, so bitwise operations treat it as one.
template <class Body>
Action withBitsOrPredicate(Decoder &decoder, Body body) {
  Type type = decoder.type();
  return type.kind == Type::Predicate ? body(bool()) : withUnsigned(type, body);
}

Action pack(Decoder &decoder, unsigned bits) {
  Register whole = decoder.destination(bits);
  unsigned partBits = bits / decoder.listLength();
  std::vector<Register> parts = decoder.sources(decoder.listLength(), partBits);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> values{};
    uint32_t mask = ~0U >> (32 - partBits);
    for (unsigned i = 0; i < parts.size(); ++i)
      for (unsigned lane = 0; lane < warpSize; ++lane)
        values[lane] |= uint64_t(warp.lanesOf<uint32_t>(parts[i])[lane] & mask) << i * partBits;
    warp.commitNarrowing(whole, values, lanes);
  };
}

Action unpack(Decoder &decoder, unsigned bits) {
  unsigned partBits = bits / decoder.listLength();
  std::vector<Register> parts = decoder.destinations(decoder.listLength(), partBits);
  Register whole = decoder.source(bits);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> values = warp.widen(whole);
    for (Register part : parts) {
      warp.commitNarrowing(part, values, lanes);
      for (uint64_t &value : values)
        value >>= partBits;
    }
  };
}

/// Each side is one register of 128 bits, or two of 64.
Action moveWide(Decoder &decoder) {
  auto pairOf = [](const std::vector<Register> &list) {
    return list.size() == 1 ? list[0].halves() : std::array{list[0], list[1]};
  };
  auto to = pairOf(decoder.listLength() == 1 ? decoder.destinations(1, 128)
                                             : decoder.destinations(2, 64));
  auto from = pairOf(decoder.listLength() == 1 ? decoder.sources(1, 128) : decoder.sources(2, 64));
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned half = 0; half < 2; ++half)
      warp.commitNarrowing(to[half], warp.widen(from[half]), lanes);
  };
}

Action decodeMove(Decoder &decoder) {
  decoder.instruction.isMove = true;
  if (decoder.accept("b128"))
    return moveWide(decoder);
  size_t destinations = decoder.listLength(0), sources = decoder.listLength(1);
  if (destinations == 1 && sources == 1)
    return withBitsOrPredicate(
        decoder, [&]<class T>(T) { return lanewise(decoder, [](T a) -> T { return a; }); });
  unsigned bits = decoder.type().bits;
  size_t parts = std::max(destinations, sources);
  if ((parts != 2 && parts != 4) || bits / parts < 8)
    fail("cannot split ", bits, " bits into ", parts, " parts");
  return sources > 1 ? pack(decoder, bits) : unpack(decoder, bits);
}

template <class Operation>
Action decodeLogic(Decoder &decoder) {
  return withBitsOrPredicate(decoder, [&]<class T>(T) {
    return lanewise(decoder, [](T a, T b) -> T { return Operation()(a, b); });
  });
}

Action decodeNot(Decoder &decoder) {
  return withBitsOrPredicate(
      decoder, [&]<class T>(T) { return lanewise(decoder, [](T a) -> T { return a ^ T(-1); }); });
}

Action decodeSelect(Decoder &decoder) {
  return withUnsigned(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T a, T b, bool first) -> T { return first ? a : b; });
  });
}

Action decodeLookUp(Decoder &decoder) {
  decoder.expect("b32");
  return lanewise(decoder, [](uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (unsigned row = 0; row < 8; ++row)
      result |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
  });
}

Action decodeShiftLeft(Decoder &decoder) {
  return withUnsigned(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T a, uint32_t by) -> T { return by < bitsOf<T> ? a << by : 0; });
  });
}

template <class T>
T shiftRight(T a, uint32_t by) {
  return by < bitsOf<T> ? a >> by : std::is_signed_v<T> ? a >> (bitsOf<T> - 1) : 0;
}

Action decodeShiftRight(Decoder &decoder) {
  return withInteger(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T a, uint32_t by) { return shiftRight(a, by); });
  });
}

template <bool Left, bool Clamp>
Action funnelShift(Decoder &decoder) {
  return lanewise(decoder, [](uint32_t low, uint32_t high, uint32_t by) -> uint32_t {
    by = Clamp ? std::min(by, 32U) : by % 32;
    return (uint64_t(high) << 32 | low) >> (Left ? 32 - by : by);
  });
}

Action decodeFunnelShift(Decoder &decoder) {
  decoder.expect("b32");
  bool clamp = decoder.expectOneOf({"wrap", "clamp"}) == "clamp";
  if (decoder.expectOneOf({"l", "r"}) == "l")
    return clamp ? funnelShift<true, true>(decoder) : funnelShift<true, false>(decoder);
  return clamp ? funnelShift<false, true>(decoder) : funnelShift<false, false>(decoder);
}

Action decodePermute(Decoder &decoder) {
  decoder.expect("b32");
  if (decoder.accept("f4e"))
    return lanewise(decoder, [](uint32_t low, uint32_t high, uint32_t first) {
      return uint32_t((uint64_t(high) << 32 | low) >> 8 * (first & 3));
    });
  return lanewise(decoder, [](uint32_t low, uint32_t high, uint32_t selectors) {
    uint64_t bytes = uint64_t(high) << 32 | low;
    uint32_t result = 0;
    for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
      uint32_t byte = bytes >> 8 * (selectors & 7) & 0xff;
      result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
  });
}

uint64_t lowMask(uint32_t length) { return length >= 64 ? ~0ULL : (1ULL << length) - 1; }

Action decodeExtractField(Decoder &decoder) {
  return withInteger(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T a, uint32_t position, uint32_t length) -> T {
      position &= 0xff;
      length &= 0xff;
      bool negative = std::is_signed_v<T> && length > 0 && shiftRight(a, position + length - 1) & 1;
      return (shiftRight(a, position) & lowMask(length)) | (negative ? ~lowMask(length) : 0);
    });
  });
}

Action decodeInsertField(Decoder &decoder) {
  return withUnsigned(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T field, T base, uint32_t position, uint32_t length) -> T {
      position &= 0xff;
      if (position >= bitsOf<T>)
        return base;
      T mask = lowMask(length & 0xff) << position;
      return (base & ~mask) | (field << position & mask);
    });
  });
}

template <class T, bool Clamp>
Action extend(Decoder &decoder) {
  return lanewise(decoder, [](T a, uint32_t bits) -> T {
    bits = Clamp ? std::min(bits, 32U) : bits % 32;
    return bits == 0 ? 0 : a << (32 - bits) >> (32 - bits);
  });
}

Action decodeExtend(Decoder &decoder) {
  bool clamp = decoder.expectOneOf({"wrap", "clamp"}) == "clamp";
  if (decoder.expectOneOf({"u32", "s32"}) == "u32")
    return clamp ? extend<uint32_t, true>(decoder) : extend<uint32_t, false>(decoder);
  return clamp ? extend<int32_t, true>(decoder) : extend<int32_t, false>(decoder);
}

Action decodeCount(Decoder &decoder) {
  return withUnsigned(decoder.type(), [&]<class T>(T) {
    return decoder.opcode() == "popc"
               ? lanewise(decoder, [](T a) -> uint32_t { return std::popcount(a); })
               : lanewise(decoder, [](T a) -> uint32_t { return std::countl_zero(a); });
  });
}

Action decodeFindLeadingBit(Decoder &decoder) {
  bool asShift = decoder.accept("shiftamt");
  return withInteger(decoder.type(), [&]<class T>(T) {
    static constexpr auto width = [](T a) -> uint32_t {
      return std::bit_width(std::make_unsigned_t<T>(a ^ shiftRight(a, bitsOf<T>)));
    };
    return asShift ? lanewise(decoder, [](T a) { return width(a) ? bitsOf<T> - width(a) : ~0U; })
                   : lanewise(decoder, [](T a) { return width(a) - 1; });
  });
}

Action decodeReverse(Decoder &decoder) {
  return withUnsigned(decoder.type(), [&]<class T>(T) {
    return lanewise(decoder, [](T a) {
      T reversed = 0;
      for (unsigned i = 0; i < bitsOf<T>; ++i)
        reversed = reversed << 1 | (a >> i & 1);
      return reversed;
    });
  });
}

} // namespace

OpcodeTable bitOpcodes() {
  return {{"mov", decodeMove},
          {"and", decodeLogic<std::bit_and<>>},
          {"or", decodeLogic<std::bit_or<>>},
          {"xor", decodeLogic<std::bit_xor<>>},
          {"not", decodeNot},
          {"selp", decodeSelect},
          {"lop3", decodeLookUp},
          {"shl", decodeShiftLeft},
          {"shr", decodeShiftRight},
          {"shf", decodeFunnelShift},
          {"prmt", decodePermute},
          {"bfe", decodeExtractField},
          {"bfi", decodeInsertField},
          {"szext", decodeExtend},
          {"popc", decodeCount},
          {"clz", decodeCount},
          {"bfind", decodeFindLeadingBit},
          {"brev", decodeReverse}};
}

} // namespace tilec::emulator
