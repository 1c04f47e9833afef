// 8-bit floats, with a scale for each row of `a` and of `b`. As weights usually are, `b` is stored
// transposed.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(fp8_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::e4m3, {M, K});
  auto b = hl::input("b", hl::e4m3, {N, K});
  auto aScales = hl::input("a_scales", hl::f32, {M});
  auto bScales = hl::input("b_scales", hl::f32, {N});
  auto c = hl::output("c", hl::bf16, {M, N});

  for (auto [m, n] : hl::tile({M, N})) {
    // A dot accumulates in f32, whatever its operands.
    auto total = hl::zeros({m, n});
    for (auto k : hl::tile(K))
      total = hl::dot(a[m, k], b[n, k].T(), total);
    c[m, n] = total * aScales[m][all, newaxis] * bScales[n];
  }
}
