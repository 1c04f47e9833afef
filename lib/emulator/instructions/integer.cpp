// Integer arithmetic. Signed overflow wraps: the library is built with -fwrapv.
#include "emulator/instructions/lanewise.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

template <class T>
using Widest = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;

template <class T>
T highProduct(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  using Product = std::conditional_t<sizeof(T) == 8, Wide, Widest<T>>;
  return T(Product(a) * Product(b) >> bitsOf<T>);
}

/// add, sub and mad with a carry in (addc, subc, madc), a carry out (.cc), or both.
Action withCarry(Decoder &decoder, Type type, bool carryOut) {
  bool carryIn = decoder.opcode().ends_with('c');
  bool subtracts = decoder.opcode().starts_with("sub");
  bool multiplies = decoder.opcode().starts_with("mad");
  bool high = multiplies && decoder.expectOneOf({"lo", "hi"}) == "hi";
  Register result = decoder.destination(type.bits);
  Register a = decoder.source(type.bits);
  Register factor = multiplies ? decoder.source(type.bits) : decoder.literal(1, type.bits);
  Register b = decoder.source(type.bits);
  return [=](Warp &warp, LaneMask lanes) {
    auto widen = [&](uint64_t value) {
      value = type.extend(value);
      return type.kind == Type::Signed ? __uint128_t(int64_t(value)) : __uint128_t(value);
    };
    Type word{Type::Unsigned, type.bits};
    for (unsigned lane : SetBits{lanes}) {
      __uint128_t product = widen(warp.read(a, lane)) * widen(warp.read(factor, lane));
      __uint128_t left = word.extend(high ? product >> type.bits : product);
      __uint128_t right = word.extend(warp.read(b, lane));
      right += carryIn && (warp.carry >> lane & 1);
      __uint128_t total = subtracts ? left - right : left + right;
      warp.write(result, lane, total);
      if (carryOut)
        warp.carry = (warp.carry & ~(1U << lane)) | LaneMask(total >> type.bits & 1) << lane;
    }
  };
}

Action add(Decoder &decoder, Type type) {
  return withUnsigned(
      type, [&]<class T>(T) { return lanewise(decoder, [](T a, T b) -> T { return a + b; }); });
}

Action subtract(Decoder &decoder, Type type) {
  return withUnsigned(
      type, [&]<class T>(T) { return lanewise(decoder, [](T a, T b) -> T { return a - b; }); });
}

Action multiply(Decoder &decoder, Type type) {
  std::string_view part = decoder.expectOneOf({"lo", "hi", "wide"});
  bool adds = decoder.opcode() == "mad";
  if (part == "lo")
    return withUnsigned(type, [&]<class T>(T) {
      return adds ? lanewise(decoder, [](T a, T b, T c) -> T { return a * b + c; })
                  : lanewise(decoder, [](T a, T b) -> T { return a * b; });
    });
  return withInteger(type, [&]<class T>(T) -> Action {
    if (part == "hi")
      return adds ? lanewise(decoder, [](T a, T b, T c) -> T { return highProduct(a, b) + c; })
                  : lanewise(decoder, [](T a, T b) -> T { return highProduct(a, b); });
    if constexpr (sizeof(T) == 8) {
      fail("unknown instruction: .wide has no form of 64 bits");
    } else {
      using Wide = std::conditional_t<sizeof(T) == 2, uint32_t, uint64_t>;
      return adds ? lanewise(decoder, [](T a, T b, Wide c) -> Wide { return Widest<T>(a) * b + c; })
                  : lanewise(decoder, [](T a, T b) -> Wide { return Widest<T>(a) * b; });
    }
  });
}

// PTX leaves division by zero unspecified but harmless, and masked-off lanes do divide by it.
Action divide(Decoder &decoder, Type type) {
  return withInteger(type, [&]<class T>(T) {
    return lanewise(decoder, [](T a, T b) -> T {
      return b == 0 ? T(-1) : std::is_signed_v<T> && b == T(-1) ? -a : a / b;
    });
  });
}

Action remainder(Decoder &decoder, Type type) {
  return withInteger(type, [&]<class T>(T) {
    return lanewise(decoder, [](T a, T b) -> T {
      return b == 0 ? T(-1) : std::is_signed_v<T> && b == T(-1) ? 0 : a % b;
    });
  });
}

Action minOrMax(Decoder &decoder, Type type) {
  bool least = decoder.opcode() == "min";
  if (type.kind == Type::Signed && type.bits == 32 && decoder.accept("relu"))
    return least
               ? lanewise(decoder, [](int32_t a, int32_t b) { return std::max(std::min(a, b), 0); })
               : lanewise(decoder, [](int32_t a, int32_t b) { return std::max({a, b, 0}); });
  return withInteger(type, [&]<class T>(T) {
    return least ? lanewise(decoder, [](T a, T b) -> T { return std::min(a, b); })
                 : lanewise(decoder, [](T a, T b) -> T { return std::max(a, b); });
  });
}

Action negation(Decoder &decoder, Type type) {
  return withUnsigned(type,
                      [&]<class T>(T) { return lanewise(decoder, [](T a) -> T { return -a; }); });
}

Action absolute(Decoder &decoder, Type type) {
  return withUnsigned(type, [&]<class T>(T) {
    return lanewise(decoder, [](std::make_signed_t<T> a) -> T { return a < 0 ? -a : a; });
  });
}

template <class T, class Operation>
Action onHalves(Decoder &decoder, Operation) {
  return lanewise(decoder, [](uint32_t a, uint32_t b) -> uint32_t {
    return uint16_t(Operation()(T(a), T(b))) | uint32_t(Operation()(T(a >> 16), T(b >> 16))) << 16;
  });
}

template <class T>
Action packedPair(Decoder &decoder) {
  if (decoder.opcode() == "add")
    return onHalves<T>(decoder, std::plus<T>());
  if (decoder.opcode() == "min")
    return onHalves<T>(decoder, [](T a, T b) { return std::min(a, b); });
  if (decoder.opcode() == "max")
    return onHalves<T>(decoder, [](T a, T b) { return std::max(a, b); });
  fail("unknown instruction: ", decoder.opcode(), " of a pair of integers");
}

template <Action (*Integer)(Decoder &, Type)>
Action integerOrFloat(Decoder &decoder) {
  if (std::string_view pair = decoder.acceptOneOf({"s16x2", "u16x2"}); !pair.empty())
    return pair == "s16x2" ? packedPair<int16_t>(decoder) : packedPair<uint16_t>(decoder);
  Type type = decoder.type();
  if (type.kind == Type::Float)
    return decodeFloatArithmetic(decoder, type);
  std::string_view opcode = decoder.opcode();
  if ((opcode == "add" || opcode == "sub" || opcode == "mad") && decoder.accept("cc"))
    return withCarry(decoder, type, true);
  return Integer(decoder, type);
}

Action decodeCarryIn(Decoder &decoder) {
  Type type = decoder.type();
  return withCarry(decoder, type, decoder.accept("cc"));
}

} // namespace

OpcodeTable integerOpcodes() {
  return {{"add", integerOrFloat<add>},
          {"sub", integerOrFloat<subtract>},
          {"mul", integerOrFloat<multiply>},
          {"mad", integerOrFloat<multiply>},
          {"div", integerOrFloat<divide>},
          {"rem", integerOrFloat<remainder>},
          {"min", integerOrFloat<minOrMax>},
          {"max", integerOrFloat<minOrMax>},
          {"neg", integerOrFloat<negation>},
          {"abs", integerOrFloat<absolute>},
          {"addc", decodeCarryIn},
          {"subc", decodeCarryIn},
          {"madc", decodeCarryIn}};
}

} // namespace tilec::emulator
