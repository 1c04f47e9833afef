// PTX's types, and rounding to its floating-point formats.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tilec::emulator {

struct FloatFormat {
  int exponentBits = 0;
  int mantissaBits = 0;
  /// Zeros below the mantissa: a tf32 is stored like an f32.
  int paddingBits = 0;
  bool hasInfinity = true;
  bool hasNan = true;

  constexpr int bits() const { return 1 + exponentBits + mantissaBits + paddingBits; }
  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  bool operator==(const FloatFormat &) const = default;
};

inline constexpr FloatFormat f64{11, 52}, f32{8, 23}, tf32{8, 10, 13}, f16{5, 10}, bf16{8, 7},
    e5m2{5, 2}, e4m3{4, 3, 0, false}, e2m1{2, 1, 0, false, false};

struct Type {
  enum Kind { Predicate, Bits, Unsigned, Signed, Float };
  Kind kind = Bits;
  /// Of the whole value: 32 for f16x2.
  unsigned bits = 0;
  FloatFormat format{};

  bool operator==(const Type &) const = default;
  /// 2 for the packed floating-point types.
  unsigned count() const { return kind == Float ? bits / format.bits() : 1; }
  bool is(FloatFormat other) const { return format == other && count() == 1; }
  /// The low bits of `value`, extended to 64 as the type's sign asks.
  uint64_t extend(uint64_t value) const {
    value <<= 64 - bits;
    return kind == Signed ? uint64_t(int64_t(value) >> (64 - bits)) : value >> (64 - bits);
  }
};

constexpr Type scalar(FloatFormat format) { return {Type::Float, unsigned(format.bits()), format}; }

/// `name` has no leading dot.
std::optional<Type> typeNamed(std::string_view name);

enum class Rounding { NearestEven, Zero, Down, Up, NearestAway };

/// Exact. Ignores the bits above the format and those of its padding.
double decodeFloat(uint64_t bits, FloatFormat format);

/// With `finite`, what would be infinite becomes the largest finite value. Every NaN becomes the
/// one that the GPU produces, with all bits set but the sign; in e2m1 that is 6.
uint64_t encodeFloat(double value, FloatFormat format, Rounding rounding = Rounding::NearestEven,
                     bool finite = false);

/// Rounds `magnitude` * 2^`exponent` once, which a 64-bit integer by way of a double would not.
uint64_t encodeScaled(bool negative, uint64_t magnitude, int exponent, FloatFormat format,
                      Rounding rounding, bool finite = false);

/// ue8m0 is a bare exponent: it has no sign, no zero and no infinity, and 255 is its NaN.
double decodeUe8m0(uint8_t bits);
/// Rounds the magnitude of `value` up or down. With `finite`, what would overflow becomes 2^127.
uint8_t encodeUe8m0(double value, bool roundsUp, bool finite);

/// What the .ftz, .sat and .relu modifiers do.
double flushSubnormal(double value, FloatFormat format);
uint64_t flushSubnormalBits(uint64_t bits, FloatFormat format);
inline double saturate(double value) { return value > 0 ? (value < 1 ? value : 1) : 0; }
inline double relu(double value) { return value <= 0 ? 0 : value; }

/// The GPU's arithmetic produces one NaN, whatever the host's does.
inline float canonical(float value) {
  return std::isnan(value) ? std::bit_cast<float>(0x7fffffff) : value;
}

/// min and max. -0 is below +0, and without `PropagatesNan` a NaN loses to any number.
template <bool Least, bool PropagatesNan>
double extremum(double a, double b) {
  if (std::isnan(a) || std::isnan(b))
    return PropagatesNan ? NAN : std::isnan(a) ? b : a;
  bool aIsLess = a < b || (a == b && std::signbit(a));
  return aIsLess == Least ? a : b;
}

} // namespace tilec::emulator
