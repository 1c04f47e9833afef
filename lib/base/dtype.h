#pragma once

#include "tilec/runtime.h"

#include <array>
#include <optional>
#include <string_view>

namespace tilec {

using DType = tilec_dtype;

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  /// A bool has a byte to itself, and so has an e2m1 everywhere but in a tensor.
  int bytes;
  bool isFloat;
  bool isUnsigned = false;
};

/// Indexed by DType.
inline constexpr std::array<DTypeInfo, 17> dtypes{{{TILEC_F32, "f32", 4, true},
                                                   {TILEC_F16, "f16", 2, true},
                                                   {TILEC_BF16, "bf16", 2, true},
                                                   {TILEC_I32, "i32", 4, false},
                                                   {TILEC_I64, "i64", 8, false},
                                                   {TILEC_BOOL, "bool", 1, false},
                                                   {TILEC_I8, "i8", 1, false},
                                                   {TILEC_U8, "u8", 1, false, true},
                                                   {TILEC_E4M3, "e4m3", 1, true},
                                                   {TILEC_E5M2, "e5m2", 1, true},
                                                   {TILEC_I16, "i16", 2, false},
                                                   {TILEC_U16, "u16", 2, false, true},
                                                   {TILEC_U32, "u32", 4, false, true},
                                                   {TILEC_U64, "u64", 8, false, true},
                                                   {TILEC_F64, "f64", 8, true},
                                                   {TILEC_E8M0, "e8m0", 1, true},
                                                   {TILEC_E2M1, "e2m1", 1, true}}};

inline std::optional<DType> parseDType(std::string_view name) {
  for (const DTypeInfo &info : dtypes)
    if (info.name == name)
      return info.dtype;
  return std::nullopt;
}

} // namespace tilec
