// cvt.
#include "emulator/instructions/lanewise.h"

#include <algorithm>
#include <cmath>

namespace tilec::emulator {
namespace {

using RoundToInteger = double (*)(double);

RoundToInteger takeIntegerRounding(Decoder &decoder) {
  if (decoder.accept("rni"))
    return [](double value) { return std::nearbyint(value); };
  if (decoder.accept("rzi"))
    return [](double value) { return std::trunc(value); };
  if (decoder.accept("rmi"))
    return [](double value) { return std::floor(value); };
  if (decoder.accept("rpi"))
    return [](double value) { return std::ceil(value); };
  return nullptr;
}

uint64_t clampTo(Type type, __int128_t value) {
  __int128_t limit = __int128_t(1) << (type.bits - (type.kind == Type::Signed));
  return std::clamp(value, type.kind == Type::Signed ? -limit : 0, limit - 1);
}

Action integerToInteger(Decoder &decoder, Type to, Type from) {
  bool saturates = decoder.accept("sat");
  Register result = decoder.destination(to.bits, Decoder::OrWider);
  Register source = decoder.source(from.bits, Decoder::OrWider);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> values = warp.widen(source);
    for (uint64_t &value : values) {
      value = from.extend(value);
      if (saturates)
        value = clampTo(to, from.kind == Type::Signed ? __int128_t(int64_t(value)) : value);
      value = to.extend(value);
    }
    warp.commitNarrowing(result, values, lanes);
  };
}

Action integerToFloat(Decoder &decoder, Type to, Type from) {
  Rounding rounding = decoder.rounding().value_or(Rounding::NearestEven);
  decoder.accept("ftz");
  Register result = decoder.destination(to.bits, Decoder::OrWider);
  Register source = decoder.source(from.bits, Decoder::OrWider);
  return [=](Warp &warp, LaneMask lanes) {
    for (unsigned lane : SetBits{lanes}) {
      uint64_t value = from.extend(warp.read(source, lane));
      bool negative = from.kind == Type::Signed && int64_t(value) < 0;
      warp.write(result, lane,
                 encodeScaled(negative, negative ? -value : value, 0, to.format, rounding));
    }
  };
}

Action floatToInteger(Decoder &decoder, Type to, Type from) {
  RoundToInteger round = takeIntegerRounding(decoder);
  if (!round)
    fail("a conversion to an integer needs .rni, .rzi, .rmi or .rpi");
  bool flushes = decoder.accept("ftz");
  decoder.accept("sat");
  Register result = decoder.destination(to.bits, Decoder::OrWider);
  Register source = decoder.source(from.bits, Decoder::OrWider);
  uint64_t fromNan = from.format == f64 || to.bits == 64 ? to.extend(1ULL << (to.bits - 1)) : 0;
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<double> values = unpackFloats(warp, source, from.format, 0, flushes);
    for (unsigned lane : SetBits{lanes}) {
      double value = std::clamp(round(values[lane]), -0x1p64, 0x1p64);
      warp.write(result, lane, std::isnan(value) ? fromNan : clampTo(to, __int128_t(value)));
    }
  };
}

/// Rounds an f32 to nearest in a format that keeps only its upper bits, leaving them in place.
template <unsigned Dropped, bool TiesAway, bool Finite>
uint32_t roundUpperBits(uint32_t bits) {
  constexpr uint32_t unit = 1U << Dropped, infinity = 0x7f800000, sign = 0x80000000;
  uint32_t magnitude = bits & ~sign;
  uint32_t rounded = (magnitude + unit / 2 - (TiesAway ? 0 : ~magnitude >> Dropped & 1)) & -unit;
  if (Finite)
    rounded = std::min(rounded, infinity - unit);
  return magnitude > infinity ? ~sign & -unit : (bits & sign) | rounded;
}

/// The conversions that feed every MMA, as vectorised loops. Empty for any other.
template <bool Finite>
Action roundF32Directly(Decoder &decoder, Type to, Rounding rounding) {
  static constexpr auto toBf16 = roundUpperBits<16, false, Finite>;
  if (to.is(tf32) && rounding == Rounding::NearestAway)
    return lanewise(decoder, [](uint32_t a) { return roundUpperBits<13, true, Finite>(a); });
  if (to.is(bf16) && rounding == Rounding::NearestEven)
    return lanewise(decoder, [](uint32_t a) -> uint16_t { return toBf16(a) >> 16; });
  if (to.format == bf16 && rounding == Rounding::NearestEven)
    return lanewise(decoder, [](uint32_t a, uint32_t b) { return toBf16(a) | toBf16(b) >> 16; });
  return {};
}

Action floatToFloat(Decoder &decoder, Type to, Type from) {
  RoundToInteger round = takeIntegerRounding(decoder);
  Rounding rounding = decoder.rounding().value_or(Rounding::NearestEven);
  bool flushes = decoder.accept("ftz"), saturates = decoder.accept("sat");
  bool rectifies = decoder.accept("relu"), finite = decoder.accept("satfinite");
  if (!to.format.hasNan && !finite)
    fail("a conversion to e2m1 needs .satfinite");
  if (!round && !flushes && !saturates && !rectifies) {
    if (to.is(f32) && from.is(bf16) && !finite)
      return lanewise(decoder, [](uint16_t a) { return uint32_t(a) << 16; });
    if (from.is(f32))
      if (Action direct = finite ? roundF32Directly<true>(decoder, to, rounding)
                                 : roundF32Directly<false>(decoder, to, rounding))
        return direct;
  }

  Register result = decoder.destination(to.bits, Decoder::OrWider);
  // A pair made from two registers takes its upper half from the first.
  std::vector<Register> sources(to.count() == 2 && from.count() == 1 ? 2 : 1);
  for (size_t i = sources.size(); i-- > 0;)
    sources[i] = decoder.source(from.bits, Decoder::OrWider);
  return [=](Warp &warp, LaneMask lanes) {
    Lanes<uint64_t> packed{};
    for (unsigned element = 0; element < to.count(); ++element) {
      Lanes<double> values = unpackFloats(warp, sources[element % sources.size()], from.format,
                                          element % from.count(), flushes && from.is(f32));
      for (unsigned lane : SetBits{lanes}) {
        double value = round ? round(values[lane]) : values[lane];
        value = saturates ? saturate(value) : rectifies ? relu(value) : value;
        uint64_t bits = encodeFloat(value, to.format, rounding, finite);
        packed[lane] |= (flushes && to.is(f32) ? flushSubnormalBits(bits, f32) : bits)
                        << element * to.format.bits();
      }
    }
    warp.commitNarrowing(result, packed, lanes);
  };
}

Action fromUe8m0(Decoder &decoder) {
  decoder.expect("bf16x2");
  return lanewise(decoder, [](uint16_t pair) -> uint32_t {
    return encodeFloat(decodeUe8m0(pair), bf16) | encodeFloat(decodeUe8m0(pair >> 8), bf16) << 16;
  });
}

Action toUe8m0(Decoder &decoder) {
  bool roundsUp = decoder.expectOneOf({"rz", "rp"}) == "rp", finite = decoder.accept("satfinite");
  bool fromPair = decoder.expectOneOf({"f32", "bf16x2"}) == "bf16x2";
  Register result = decoder.destination(16, Decoder::OrWider);
  Register upper = decoder.source(32), lower = fromPair ? upper : decoder.source(32);
  return [=](Warp &warp, LaneMask lanes) {
    auto convert = [&](uint64_t bits) {
      return encodeUe8m0(decodeFloat(bits, fromPair ? bf16 : f32), roundsUp, finite);
    };
    for (unsigned lane : SetBits{lanes})
      warp.write(result, lane,
                 convert(warp.read(upper, lane) >> (fromPair ? 16 : 0)) << 8 |
                     convert(warp.read(lower, lane)));
  };
}

} // namespace

Action decodeConvert(Decoder &decoder) {
  // Only the conversion from ue8m0 is written with .rn.
  if (decoder.accept("ue8m0x2"))
    return decoder.accept("rn") ? fromUe8m0(decoder) : toUe8m0(decoder);
  Type to = decoder.type(), from = decoder.type();
  if (from.kind == Type::Float)
    return to.kind == Type::Float ? floatToFloat(decoder, to, from)
                                  : floatToInteger(decoder, to, from);
  return to.kind == Type::Float ? integerToFloat(decoder, to, from)
                                : integerToInteger(decoder, to, from);
}

} // namespace tilec::emulator
