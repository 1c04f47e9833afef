// Ways to write a product.
#include <tilec/hl.h>

/// With `adds`, each slice of K has its own CTA, and all add to what `c` holds.
HL_KERNEL(product) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  const bool adds = hl::option("adds", false);
  auto a = hl::input("a", hl::bf16, {M, K});
  auto b = hl::input("b", hl::bf16, {K, N});
  auto c = hl::inout("c", hl::option("dtype", hl::f32), {M, N});
  if (adds) {
    for (auto [m, n, k] : hl::tile({M, N, K}))
      hl::atomicAdd(c[m, n], hl::dot(a[m, k], b[k, n]));
    return;
  }
  for (auto [m, n] : hl::tile({M, N})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K))
      acc = hl::dot(a[m, k], b[k, n], acc);
    c[m, n] = acc;
  }
}
