// Elements of any dtype, on the host.
#pragma once

#include "base/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

namespace tilec::reference {

/// The dtype says which member holds the value. A bool is the integer 0 or 1, and a u64 is its
/// bits.
union Number {
  double real;
  int64_t integer;
};

inline uint16_t bf16Bits(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// A float of 8 or 4 bits: `fraction` bits after the point, a code for its largest finite value,
/// and the bit that is its sign.
struct SmallFloat {
  static SmallFloat of(DType dtype) {
    if (dtype == TILEC_E2M1)
      return {1, 0, 0x7, 0x8};
    return dtype == TILEC_E4M3 ? SmallFloat{3, -6, 0x7e, 0x80} : SmallFloat{2, -14, 0x7b, 0x80};
  }

  double decode(uint8_t code) const {
    int magnitude = code & (sign - 1), exponent = magnitude >> fraction, one = 1 << fraction;
    double value = std::ldexp(magnitude % one + (exponent ? one : 0),
                              std::max(exponent, 1) - 1 + leastExponent - fraction);
    if (magnitude > largest)
      value = magnitude % one ? NAN : INFINITY;
    return code & sign ? -value : value;
  }
  /// To nearest even. What is finite saturates, and so does an infinity if there is no code for it.
  uint8_t encode(double value) const {
    if (std::isnan(value))
      return sign - 1;
    int signBit = std::signbit(value) ? sign : 0;
    if (std::isinf(value) && std::isinf(decode(largest + 1)))
      return signBit | (largest + 1);
    double magnitude = std::min(std::abs(value), decode(largest));
    int exponent = std::max(std::ilogb(magnitude), leastExponent);
    int steps = std::lrint(std::ldexp(magnitude, fraction - exponent));
    return signBit | (((exponent - leastExponent) << fraction) + steps);
  }

  int fraction, leastExponent, largest, sign;
};

/// The code c stands for 2^(c - 127), except that 255 is a NaN.
inline double decodeE8m0(uint8_t code) { return code == 255 ? NAN : std::ldexp(1, code - 127); }
/// To nearest, and up from half way. It saturates at both ends, but a negative number has no code.
inline uint8_t encodeE8m0(double value) {
  if (!(value >= 0))
    return 255;
  value = std::clamp(value, 0x1p-127, 0x1p127);
  int exponent = std::ilogb(value);
  return 127 + exponent + (value >= std::ldexp(1.5, exponent));
}

template <typename T>
T readBytes(const std::byte *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline Number loadNumber(DType dtype, const std::byte *address) {
  switch (dtype) {
  case TILEC_F32:
    return {.real = readBytes<float>(address)};
  case TILEC_F16:
    return {.real = static_cast<float>(readBytes<_Float16>(address))};
  case TILEC_BF16:
    return {.real = std::bit_cast<float>(uint32_t{readBytes<uint16_t>(address)} << 16)};
  case TILEC_I32:
    return {.integer = readBytes<int32_t>(address)};
  case TILEC_I64:
  case TILEC_U64:
    return {.integer = readBytes<int64_t>(address)};
  case TILEC_I8:
    return {.integer = readBytes<int8_t>(address)};
  case TILEC_U8:
    return {.integer = readBytes<uint8_t>(address)};
  case TILEC_E4M3:
  case TILEC_E5M2:
  case TILEC_E2M1:
    return {.real = SmallFloat::of(dtype).decode(readBytes<uint8_t>(address))};
  case TILEC_E8M0:
    return {.real = decodeE8m0(readBytes<uint8_t>(address))};
  case TILEC_I16:
    return {.integer = readBytes<int16_t>(address)};
  case TILEC_U16:
    return {.integer = readBytes<uint16_t>(address)};
  case TILEC_U32:
    return {.integer = readBytes<uint32_t>(address)};
  case TILEC_F64:
    return {.real = readBytes<double>(address)};
  case TILEC_BOOL:
    break;
  }
  return {.integer = *address != std::byte{0}};
}

/// Rounds a real to nearest even, and wraps an integer. f16, bf16 and fp8 are reached by way of
/// f32.
inline void storeNumber(DType dtype, std::byte *address, Number number) {
  auto write = [&](auto value) { std::memcpy(address, &value, sizeof value); };
  switch (dtype) {
  case TILEC_F32:
    return write(static_cast<float>(number.real));
  case TILEC_F16:
    return write(static_cast<_Float16>(static_cast<float>(number.real)));
  case TILEC_BF16:
    return write(bf16Bits(static_cast<float>(number.real)));
  case TILEC_F64:
    return write(number.real);
  case TILEC_I16:
  case TILEC_U16:
    return write(static_cast<uint16_t>(number.integer));
  case TILEC_I32:
  case TILEC_U32:
    return write(static_cast<int32_t>(number.integer));
  case TILEC_I64:
  case TILEC_U64:
    return write(number.integer);
  case TILEC_I8:
  case TILEC_U8:
    return write(static_cast<uint8_t>(number.integer));
  case TILEC_E4M3:
  case TILEC_E5M2:
    return write(SmallFloat::of(dtype).encode(static_cast<float>(number.real)));
  case TILEC_E2M1:
    return write(SmallFloat::of(dtype).encode(number.real));
  case TILEC_E8M0:
    return write(encodeE8m0(number.real));
  case TILEC_BOOL:
    return write(static_cast<uint8_t>(number.integer & 1));
  }
}

/// The bits that hold `number`, and the reverse.
inline uint64_t bitsOf(DType dtype, Number number) {
  uint64_t bits = 0;
  storeNumber(dtype, reinterpret_cast<std::byte *>(&bits), number);
  return bits;
}
inline Number fromBits(DType dtype, uint64_t bits) {
  return loadNumber(dtype, reinterpret_cast<const std::byte *>(&bits));
}

/// The value that `number` becomes in `dtype`.
inline Number narrowed(DType dtype, Number number) {
  return fromBits(dtype, bitsOf(dtype, number));
}

/// A long double holds every value of every dtype exactly.
inline long double valueOf(DType dtype, Number number) {
  if (dtypes[dtype].isFloat)
    return number.real;
  return dtypes[dtype].isUnsigned ? static_cast<long double>(static_cast<uint64_t>(number.integer))
                                  : number.integer;
}

} // namespace tilec::reference
