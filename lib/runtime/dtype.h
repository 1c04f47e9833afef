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
  int bytes;
  bool isFloat;
};

/// Indexed by DType.
inline constexpr std::array<DTypeInfo, 6> dtypes{{{TILEC_F32, "f32", 4, true},
                                                  {TILEC_F16, "f16", 2, true},
                                                  {TILEC_BF16, "bf16", 2, true},
                                                  {TILEC_I32, "i32", 4, false},
                                                  {TILEC_I64, "i64", 8, false},
                                                  {TILEC_BOOL, "bool", 1, false}}};

inline std::optional<DType> parseDType(std::string_view name) {
  for (const DTypeInfo &info : dtypes)
    if (info.name == name)
      return info.dtype;
  return std::nullopt;
}

} // namespace tilec
