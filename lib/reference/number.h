// Elements of any dtype, on the host.
#pragma once

#include "runtime/dtype.h"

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
  case TILEC_BOOL:
    return write(static_cast<uint8_t>(number.integer & 1));
  }
}

/// The value that `number` becomes in `dtype`.
inline Number narrowed(DType dtype, Number number) {
  std::byte bytes[sizeof(Number)];
  storeNumber(dtype, bytes, number);
  return loadNumber(dtype, bytes);
}

} // namespace tilec::reference
