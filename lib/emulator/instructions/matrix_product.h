// The arithmetic that mma.sync, wgmma and tcgen05.mma share.
#pragma once

#include "emulator/number_format.h"

#include <span>
#include <vector>

namespace tilec::emulator {

class Decoder;

/// Every MMA instruction consumes this many bytes along K.
inline constexpr unsigned mmaBytesOfK = 32;

/// The largest N and K.
inline constexpr unsigned widestMma = 256, deepestMma = 64;

/// e2m1 among 8-bit operands. In a register or tensor memory it takes the middle bits of a byte.
inline constexpr Type paddedE2m1{Type::Float, 8, {2, 1, 2, false, false}};

/// The K of a full instruction.
constexpr unsigned mmaDepth(const Type &type) { return 8 * mmaBytesOfK / type.bits; }

/// Whether an MMA without a `.kind` has these types. Only 8-bit operands may be mixed.
bool areMmaTypes(const Type &sums, const Type &a, const Type &b);

inline void negate(std::span<float> values) {
  for (float &value : values)
    value = -value;
}

/// Element `index` of a register or cell. A tf32 loses its low bits, as in the tensor cores.
inline float matrixElement(uint32_t word, const Type &type, unsigned index = 0) {
  if (type.format.exponentBits == 8)
    return std::bit_cast<float>(word << (32 - (index + 1) * type.bits) &
                                ~0U << (23 - type.format.mantissaBits));
  word >>= index * type.bits;
  return type.kind == Type::Float ? float(decodeFloat(word, type.format))
                                  : float(int32_t(type.extend(word)));
}

/// In a block-scaled product, each row of A and column of B has a scale for each block along K.
struct BlockScaling {
  /// How many blocks one instruction has: 1, 2 or 4.
  unsigned blocks;

  /// Takes `blocks` scales from each word, from `firstByte` up. They are ue8m0 or else ue4m3.
  std::vector<double> decode(std::span<const uint32_t> words, unsigned firstByte,
                             bool areUe8m0) const;
};

/// Takes .block_scale and the size of the blocks, if `kind` is one that has scales.
std::optional<BlockScaling> takeBlockScaling(Decoder &decoder, std::string_view kind);

/// d[m][n] += a[m][k] * b[k][n], all row-major, with n a multiple of 8.
struct Product {
  float *d;
  const float *a, *b;
  unsigned m, n, k;

  /// The products are summed in f32 in the order of k, and then added to d.
  void add() const;
  /// For 8-bit integers. `d` holds the bits of s32 sums, which wrap unless they saturate.
  void addIntegers(bool saturates) const;
  /// The scales are listed by row of a and by column of b. The sum is in double, where opposite
  /// extremes of ue8m0 cancel, and is rounded once.
  void addScaled(std::span<const double> aScales, std::span<const double> bScales) const;
  /// For fp8 operands, bit for bit as an H100's `wgmma` has it. The products and d are cut to 13
  /// bits below the largest exponent among them and added, and the sum is cut to 14 bits. A
  /// product's exponent is the sum of its factors' stored ones, and every cut is towards zero.
  void addInShortSums(FloatFormat aFormat, FloatFormat bFormat) const;
};

} // namespace tilec::emulator
