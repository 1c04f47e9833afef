// The arithmetic that mma.sync, wgmma and tcgen05.mma share.
#pragma once

#include "emulator/number_format.h"

#include <span>

namespace tilec::emulator {

/// Every MMA instruction consumes this many bytes along K.
inline constexpr unsigned mmaBytesOfK = 32;

/// The largest N.
inline constexpr unsigned widestMma = 256;

/// The K of a full instruction.
constexpr unsigned mmaDepth(FloatFormat format) { return 8 * mmaBytesOfK / format.bits(); }

/// Only the two 8-bit formats may be mixed.
inline bool areMmaOperands(Type a, Type b) {
  if (a.is(e4m3) || a.is(e5m2))
    return b.is(e4m3) || b.is(e5m2);
  return (a.is(tf32) || a.is(f16) || a.is(bf16)) && b.is(a.format);
}

inline void negate(std::span<float> values) {
  for (float &value : values)
    value = -value;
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

/// The same for fp8 operands, bit for bit as an H100's `wgmma` has it. The products and d are cut
/// to 13 bits below the largest exponent among them and added, and the sum is cut to 14 bits. A
/// product's exponent is the sum of its factors' stored ones, and every cut is towards zero.
void multiplyAccumulateInShortSums(float *d, const float *a, FloatFormat aFormat, const float *b,
                                   FloatFormat bFormat, unsigned m, unsigned n);

} // namespace tilec::emulator
