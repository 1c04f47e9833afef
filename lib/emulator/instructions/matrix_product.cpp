#include "emulator/instructions/matrix_product.h"

#include "emulator/instructions/lanewise.h"

namespace tilec::emulator {
namespace {

TILEC_ALSO_FOR_FMA_HOSTS void accumulate(float *__restrict d, const float *a, const float *b,
                                         size_t m, size_t n, size_t k) {
  constexpr size_t width = 8;
  for (size_t row = 0; row < m; ++row)
    for (size_t first = 0; first < n; first += width) {
      std::array<float, width> sums{};
      for (size_t i = 0; i < k; ++i)
        for (size_t j = 0; j < width; ++j)
          sums[j] += a[row * k + i] * b[i * n + first + j];
      for (size_t j = 0; j < width; ++j)
        d[row * n + first + j] = canonical(d[row * n + first + j] + sums[j]);
    }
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

void multiplyAccumulateInShortSums(float *d, const float *a, FloatFormat aFormat, const float *b,
                                   FloatFormat bFormat, unsigned m, unsigned n) {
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

void multiplyAccumulate(float *d, const float *a, const float *b, unsigned m, unsigned n,
                        unsigned k) {
  accumulate(d, a, b, m, n, k);
}

} // namespace tilec::emulator
