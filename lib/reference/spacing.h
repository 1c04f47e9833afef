#pragma once

#include "reference/number.h"

namespace tilec::reference {

/// The distance from a finite value of a float dtype to the next one further from zero.
inline double spacing(DType dtype, double value) {
  int fraction = dtype == TILEC_F32 ? 23 : 7, leastExponent = -126;
  if (dtype == TILEC_F16) {
    fraction = 10;
    leastExponent = -14;
  } else if (dtype == TILEC_F64) {
    fraction = 52;
    leastExponent = -1022;
  } else if (dtype == TILEC_E8M0) {
    fraction = 0;
    leastExponent = -127;
  } else if (dtypes[dtype].bytes == 1) {
    fraction = SmallFloat::of(dtype).fraction;
    leastExponent = SmallFloat::of(dtype).leastExponent;
  }
  return std::ldexp(1.0, std::max(std::ilogb(value), leastExponent) - fraction);
}

} // namespace tilec::reference
