#include "emulator/number_format.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace tilec::emulator {
namespace {

uint64_t lowBits(int count) { return (uint64_t(1) << count) - 1; }

double powerOfTwo(int exponent) { return std::bit_cast<double>(uint64_t(exponent + 1023) << 52); }

uint64_t largestFinite(FloatFormat format) {
  uint64_t nan = lowBits(format.exponentBits + format.mantissaBits);
  return format.hasInfinity ? nan - (uint64_t(1) << format.mantissaBits) : nan - format.hasNan;
}

uint64_t assemble(bool negative, uint64_t magnitude, FloatFormat format) {
  return uint64_t(negative) << (format.bits() - 1) | magnitude << format.paddingBits;
}

} // namespace

std::optional<Type> typeNamed(std::string_view name) {
  static constexpr std::pair<std::string_view, Type> types[] = {
      {"b32", {Type::Bits, 32}},         {"b64", {Type::Bits, 64}},
      {"b16", {Type::Bits, 16}},         {"b8", {Type::Bits, 8}},
      {"u32", {Type::Unsigned, 32}},     {"u64", {Type::Unsigned, 64}},
      {"u16", {Type::Unsigned, 16}},     {"u8", {Type::Unsigned, 8}},
      {"s32", {Type::Signed, 32}},       {"s64", {Type::Signed, 64}},
      {"s16", {Type::Signed, 16}},       {"s8", {Type::Signed, 8}},
      {"f32", {Type::Float, 32, f32}},   {"f32x2", {Type::Float, 64, f32}},
      {"f16", {Type::Float, 16, f16}},   {"f16x2", {Type::Float, 32, f16}},
      {"bf16", {Type::Float, 16, bf16}}, {"bf16x2", {Type::Float, 32, bf16}},
      {"e4m3", {Type::Float, 8, e4m3}},  {"e4m3x2", {Type::Float, 16, e4m3}},
      {"e5m2", {Type::Float, 8, e5m2}},  {"e5m2x2", {Type::Float, 16, e5m2}},
      {"f64", {Type::Float, 64, f64}},   {"tf32", {Type::Float, 32, tf32}},
      {"e2m1", {Type::Float, 4, e2m1}},  {"e2m1x2", {Type::Float, 8, e2m1}},
      {"pred", {Type::Predicate, 1}}};
  for (const auto &[typeName, type] : types)
    if (typeName == name)
      return type;
  return std::nullopt;
}

double decodeFloat(uint64_t bits, FloatFormat format) {
  if (format.bits() == 64)
    return std::bit_cast<double>(bits);
  bits >>= format.paddingBits;
  if (format.exponentBits == 8)
    return std::bit_cast<float>(uint32_t(bits << (23 - format.mantissaBits)));
  int width = format.exponentBits + format.mantissaBits;
  uint64_t magnitude = bits & lowBits(width);
  double sign = bits >> width & 1 ? -1 : 1;
  if (magnitude > largestFinite(format))
    return format.hasInfinity && magnitude == largestFinite(format) + 1
               ? sign * std::numeric_limits<double>::infinity()
               : std::numeric_limits<double>::quiet_NaN();
  // A subnormal of the format lands on a subnormal double, so one scale serves both kinds.
  return sign * std::bit_cast<double>(magnitude << (52 - format.mantissaBits)) *
         powerOfTwo(1023 - format.bias());
}

uint64_t encodeScaled(bool negative, uint64_t magnitude, int exponent, FloatFormat format,
                      Rounding rounding, bool finite) {
  if (magnitude == 0)
    return assemble(negative, 0, format);
  int lowest = 1 - format.bias();
  int leading = std::max(63 - std::countl_zero(magnitude) + exponent, lowest);
  int dropped = leading - format.mantissaBits - exponent;
  uint64_t kept = dropped <= 0 ? magnitude << -dropped : dropped < 64 ? magnitude >> dropped : 0;
  // What is dropped, as a fraction of 2^64; anything further down only has to be nonzero.
  uint64_t rest = dropped <= 0 ? 0 : dropped <= 64 ? magnitude << (64 - dropped) : 1;
  constexpr uint64_t half = uint64_t(1) << 63;
  bool outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  bool nearest = rounding == Rounding::NearestEven || rounding == Rounding::NearestAway;
  bool tieGoesUp = rounding == Rounding::NearestAway || (kept & 1);
  kept += nearest ? rest > half || (rest == half && tieGoesUp) : outward && rest != 0;
  // The implicit bit of `kept`, and any carry out of it, add to the exponent field.
  uint64_t result = (uint64_t(leading - lowest) << format.mantissaBits) + kept;
  if (result > largestFinite(format))
    result = largestFinite(format) + (!finite && (nearest || outward));
  return assemble(negative, result, format);
}

uint64_t encodeFloat(double value, FloatFormat format, Rounding rounding, bool finite) {
  auto bits = std::bit_cast<uint64_t>(value);
  if (format.bits() == 64)
    return bits;
  if (std::isnan(value))
    return assemble(false, lowBits(format.exponentBits + format.mantissaBits), format);
  bool negative = std::signbit(value);
  if (std::isinf(value))
    return assemble(negative, largestFinite(format) + !finite, format);
  if (format.mantissaBits == 23 && rounding == Rounding::NearestEven && !finite)
    return std::bit_cast<uint32_t>(float(value));
  int field = int(bits >> 52 & 0x7ff);
  uint64_t magnitude = (bits & lowBits(52)) | uint64_t(field != 0) << 52;
  return encodeScaled(negative, magnitude, std::max(field, 1) - 1075, format, rounding, finite);
}

double decodeUe8m0(uint8_t bits) {
  return bits == 255 ? std::numeric_limits<double>::quiet_NaN() : powerOfTwo(bits - 127);
}

uint8_t encodeUe8m0(double value, bool roundsUp, bool finite) {
  if (std::isnan(value))
    return 255;
  double magnitude = std::clamp(std::abs(value), 0x1p-127, 0x1p128);
  int exponent = std::ilogb(magnitude);
  exponent += roundsUp && magnitude > powerOfTwo(exponent);
  return std::min(exponent + 127, finite ? 254 : 255);
}

double flushSubnormal(double value, FloatFormat format) {
  return std::abs(value) < powerOfTwo(1 - format.bias()) ? std::copysign(0.0, value) : value;
}

uint64_t flushSubnormalBits(uint64_t bits, FloatFormat format) {
  int fraction = format.mantissaBits + format.paddingBits;
  return bits >> fraction & lowBits(format.exponentBits) ? bits : bits & ~lowBits(fraction);
}

} // namespace tilec::emulator
