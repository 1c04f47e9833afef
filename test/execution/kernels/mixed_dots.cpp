#include <tilec/hl.h>

// Products of two dtypes take turns on one accumulator.
HL_KERNEL(mixed_dots) {
  auto [K] = hl::dims("K");
  auto first = hl::option("first", hl::e4m3), second = hl::option("second", hl::bf16);
  auto a = hl::input("a", first, {128, K}), b = hl::input("b", first, {64, K});
  auto c = hl::input("c", second, {128, K}), d = hl::input("d", second, {64, K});
  auto sums = hl::output("sums", hl::f32, {128, 64});
  for (auto [m, n] : hl::tile({128, 64}, {128, 64})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K, 64))
      acc = hl::dot(c[m, k], d[n, k].T(), hl::dot(a[m, k], b[n, k].T(), acc));
    sums[m, n] = acc;
  }
}
