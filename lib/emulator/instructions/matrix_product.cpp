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

} // namespace

void multiplyAccumulate(float *d, const float *a, const float *b, unsigned m, unsigned n,
                        unsigned k) {
  accumulate(d, a, b, m, n, k);
}

} // namespace tilec::emulator
