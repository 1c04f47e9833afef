#include "emulator/instructions/matrix_product.h"

#include "emulator/instructions/lanewise.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

template <class T>
[[gnu::always_inline]] inline void accumulateIn(float *__restrict d, const T *a, const T *b,
                                                size_t m, size_t n, size_t k) {
  constexpr size_t width = 8;
  for (size_t row = 0; row < m; ++row)
    for (size_t first = 0; first < n; first += width) {
      std::array<T, width> sums{};
      for (size_t i = 0; i < k; ++i)
        for (size_t j = 0; j < width; ++j)
          sums[j] += a[row * k + i] * b[i * n + first + j];
      for (size_t j = 0; j < width; ++j)
        d[row * n + first + j] = canonical(float(d[row * n + first + j] + sums[j]));
    }
}

TILEC_ALSO_FOR_FMA_HOSTS void accumulate(float *d, const float *a, const float *b, size_t m,
                                         size_t n, size_t k) {
  accumulateIn(d, a, b, m, n, k);
}

TILEC_ALSO_FOR_FMA_HOSTS void accumulateDoubles(float *d, const double *a, const double *b,
                                                size_t m, size_t n, size_t k) {
  accumulateIn(d, a, b, m, n, k);
}

/// The power of two that an element's exponent field stands for, and zero for zero.
float leadingPower(float value, FloatFormat format) {
  float power = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0x7f800000);
  return value == 0 ? 0 : std::max(power, std::ldexp(1.0F, 1 - format.bias()));
}

constexpr int shortFractionBits = 13;

/// One element of the result. `aPowers` and `bPowers` are the factors' leading powers.
float shortSum(float d, const float *a, const float *aPowers, const float *b,
               const float *bPowers) {
  float plain = d, largest = leadingPower(d, f32);
  for (size_t i = 0; i < mmaBytesOfK; ++i) {
    plain += a[i] * b[i];
    largest = std::max(largest, aPowers[i] * bPowers[i]);
  }
  if (!std::isfinite(plain) || largest == 0)
    return canonical(plain);
  double perUnit = (1 << shortFractionBits) / double(largest);
  auto units = int32_t(d * perUnit);
  for (size_t i = 0; i < mmaBytesOfK; ++i)
    units += int32_t(a[i] * b[i] * perUnit);
  auto bits = std::bit_cast<uint32_t>(float(units / perUnit));
  return std::bit_cast<float>(bits & ~0U << (f32.mantissaBits - shortFractionBits));
}

} // namespace

bool areMmaTypes(const Type &sums, const Type &a, const Type &b) {
  auto isInteger = [](const Type &type) {
    return type.bits == 8 && (type.kind == Type::Signed || type.kind == Type::Unsigned);
  };
  if (sums.kind == Type::Signed && sums.bits == 32)
    return isInteger(a) && isInteger(b);
  if (a.is(e4m3) || a.is(e5m2))
    return sums.is(f32) && (b.is(e4m3) || b.is(e5m2));
  return sums.is(f32) && (a.is(tf32) || a.is(f16) || a.is(bf16)) && b.is(a.format);
}

std::vector<double> BlockScaling::decode(std::span<const uint32_t> words, unsigned firstByte,
                                         bool areUe8m0) const {
  std::vector<double> scales;
  for (uint32_t word : words)
    for (unsigned block = 0; block < blocks; ++block) {
      uint8_t bits = word >> 8 * (firstByte + block);
      scales.push_back(areUe8m0 ? decodeUe8m0(bits) : decodeFloat(bits & 0x7f, e4m3));
    }
  return scales;
}

std::optional<BlockScaling> takeBlockScaling(Decoder &decoder, std::string_view kind) {
  if (!kind.starts_with("kind::mx"))
    return std::nullopt;
  decoder.expect("block_scale");
  if (kind == "kind::mxf4nvf4") {
    std::string_view size =
        decoder.expectOneOf({"block16", "block32", "scale_vec::2X", "scale_vec::4X"});
    return BlockScaling{size == "block16" || size == "scale_vec::4X" ? 4U : 2U};
  }
  bool isPacked = kind == "kind::mxf4";
  decoder.acceptOneOf({"block32", isPacked ? "scale_vec::2X" : "scale_vec::1X"});
  return BlockScaling{isPacked ? 2U : 1U};
}

void Product::add() const { accumulate(d, a, b, m, n, k); }

void Product::addIntegers(bool saturates) const {
  // One instruction's sum is at most 32 * 255 * 255, which f32 holds exactly.
  std::vector<float> sums(size_t{m} * n);
  accumulate(sums.data(), a, b, m, n, k);
  auto *totals = reinterpret_cast<int32_t *>(d);
  for (size_t i = 0; i < sums.size(); ++i) {
    int64_t total = totals[i] + int64_t(sums[i]);
    totals[i] = int32_t(saturates ? std::clamp<int64_t>(total, INT32_MIN, INT32_MAX) : total);
  }
}

void Product::addScaled(std::span<const double> aScales, std::span<const double> bScales) const {
  size_t blocks = aScales.size() / m;
  std::vector<double> left(size_t{m} * k), right(size_t{k} * n);
  for (size_t i = 0; i < k; ++i) {
    size_t block = i * blocks / k;
    for (size_t row = 0; row < m; ++row)
      left[row * k + i] = a[row * k + i] * aScales[row * blocks + block];
    for (size_t column = 0; column < n; ++column)
      right[i * n + column] = b[i * n + column] * bScales[column * blocks + block];
  }
  accumulateDoubles(d, left.data(), right.data(), m, n, k);
}

void Product::addInShortSums(FloatFormat aFormat, FloatFormat bFormat) const {
  using Vector = std::array<float, mmaBytesOfK>;
  std::vector<float> aPowers(size_t{m} * mmaBytesOfK);
  for (size_t i = 0; i < aPowers.size(); ++i)
    aPowers[i] = leadingPower(a[i], aFormat);
  for (size_t j = 0; j < n; ++j) {
    Vector column, powers;
    for (size_t i = 0; i < mmaBytesOfK; ++i) {
      column[i] = b[i * n + j];
      powers[i] = leadingPower(column[i], bFormat);
    }
    for (size_t row = 0; row < m; ++row)
      d[row * n + j] = shortSum(d[row * n + j], &a[row * mmaBytesOfK], &aPowers[row * mmaBytesOfK],
                                column.data(), powers.data());
  }
}

} // namespace tilec::emulator
