// Elements of any dtype, on the host.
#pragma once

#include "base/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>

namespace tilec::reference {

/// The dtype says which member holds the value. A bool is the integer 0 or 1.
union Number {
  double real;
  int64_t integer;
};

inline uint16_t bf16Bits(float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/// An 8-bit float: `fraction` bits after the point, and a code for its largest finite value.
struct Fp8 {
  static Fp8 of(DType dtype) { return dtype == TILEC_E4M3 ? Fp8{3, -6, 0x7e} : Fp8{2, -14, 0x7b}; }

  double decode(uint8_t code) const {
    int magnitude = code & 0x7f, exponent = magnitude >> fraction, one = 1 << fraction;
    double value = std::ldexp(magnitude % one + (exponent ? one : 0),
                              std::max(exponent, 1) - 1 + leastExponent - fraction);
    if (magnitude > largest)
      value = magnitude % one ? NAN : INFINITY;
    return code >> 7 ? -value : value;
  }
  /// To nearest even. What is finite saturates, and so does an infinity if there is no code for it.
  uint8_t encode(double value) const {
    if (std::isnan(value))
      return 0x7f;
    if (std::isinf(value) && std::isinf(decode(largest + 1)))
      return std::signbit(value) << 7 | (largest + 1);
    double magnitude = std::min(std::abs(value), decode(largest));
    int exponent = std::max(std::ilogb(magnitude), leastExponent);
    int steps = std::lrint(std::ldexp(magnitude, fraction - exponent));
    return std::signbit(value) << 7 | (((exponent - leastExponent) << fraction) + steps);
  }

  int fraction, leastExponent, largest;
};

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
    return {.integer = readBytes<int64_t>(address)};
  case TILEC_I8:
    return {.integer = readBytes<int8_t>(address)};
  case TILEC_U8:
    return {.integer = readBytes<uint8_t>(address)};
  case TILEC_E4M3:
  case TILEC_E5M2:
    return {.real = Fp8::of(dtype).decode(readBytes<uint8_t>(address))};
  case TILEC_BOOL:
    break;
  }
  return {.integer = *address != std::byte{0}};
}

/// Rounds a real to nearest even, by way of f32, and wraps an integer.
inline void storeNumber(DType dtype, std::byte *address, Number number) {
  auto write = [&](auto value) { std::memcpy(address, &value, sizeof value); };
  switch (dtype) {
  case TILEC_F32:
    return write(static_cast<float>(number.real));
  case TILEC_F16:
    return write(static_cast<_Float16>(static_cast<float>(number.real)));
  case TILEC_BF16:
    return write(bf16Bits(static_cast<float>(number.real)));
  case TILEC_I32:
    return write(static_cast<int32_t>(number.integer));
  case TILEC_I64:
    return write(number.integer);
  case TILEC_I8:
  case TILEC_U8:
    return write(static_cast<uint8_t>(number.integer));
  case TILEC_E4M3:
  case TILEC_E5M2:
    return write(Fp8::of(dtype).encode(static_cast<float>(number.real)));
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

} // namespace tilec::reference
