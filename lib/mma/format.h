#pragma once

#include <cstdint>
#include <string_view>

namespace tilec {

/// The number format of an MMA's operands or accumulator. It is not always that of the tile which
/// holds them: tensor cores read an f32 operand as tf32.
struct MmaFormat {
  static constexpr MmaFormat f32() { return {"f32", 32}; }
  static constexpr MmaFormat tf32() { return {"tf32", 32}; }
  static constexpr MmaFormat f16() { return {"f16", 16}; }
  static constexpr MmaFormat bf16() { return {"bf16", 16}; }
  static constexpr MmaFormat e4m3() { return {"e4m3", 8}; }
  static constexpr MmaFormat e5m2() { return {"e5m2", 8}; }
  static constexpr MmaFormat ue8m0() { return {"ue8m0", 8}; }
  /// Two 4-bit floats, which count as one element.
  static constexpr MmaFormat e2m1x2() { return {"e2m1x2", 8}; }
  static constexpr MmaFormat s8() { return {"s8", 8}; }
  static constexpr MmaFormat u8() { return {"u8", 8}; }
  static constexpr MmaFormat s32() { return {"s32", 32}; }
  static constexpr MmaFormat f64() { return {"f64", 64}; }

  /// How many elements fill that many bytes.
  uint32_t elementsIn(uint32_t bytes) const { return 8 * bytes / bits; }
  bool operator==(const MmaFormat &) const = default;

  /// As PTX spells it.
  std::string_view name;
  uint32_t bits;
};

} // namespace tilec
