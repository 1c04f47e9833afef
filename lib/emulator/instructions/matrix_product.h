// The arithmetic that mma.sync, wgmma and tcgen05.mma share.
#pragma once

#include "emulator/number_format.h"

namespace tilec::emulator {

/// Every MMA instruction consumes this many bytes along K.
inline constexpr unsigned mmaBytesOfK = 32;

inline bool isMmaOperand(Type type) {
  return type.is(tf32) || type.is(f16) || type.is(bf16) || type.is(e4m3) || type.is(e5m2);
}

/// Element `index` of a register or cell. A tf32 loses its low bits, as in the tensor cores.
inline float matrixElement(uint32_t word, FloatFormat format, unsigned index = 0) {
  if (format.exponentBits != 8)
    return float(decodeFloat(word >> index * format.bits(), format));
  return std::bit_cast<float>(word << (32 - (index + 1) * format.bits()) &
                              ~0U << (23 - format.mantissaBits));
}

/// d[m][n] += a[m][k] * b[k][n], all row-major, with n a multiple of 8. The products are summed in
/// f32 in the order of k, and then added to d.
void multiplyAccumulate(float *d, const float *a, const float *b, unsigned m, unsigned n,
                        unsigned k);

} // namespace tilec::emulator
