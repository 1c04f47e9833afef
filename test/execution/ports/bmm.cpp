// A batch of matrix products: c[i] = a[i] b[i].
#include <tilec/hl.h>

HL_KERNEL(bmm) {
  auto [B, M, N, K] = hl::dims("B", "M", "N", "K");
  auto a = hl::input("a", hl::f16, {B, M, K});
  auto b = hl::input("b", hl::f16, {B, K, N});
  auto c = hl::output("c", hl::f16, {B, M, N});

  for (auto [i, m, n] : hl::tile({B, M, N})) {
    auto total = hl::zeros({i, m, n});
    for (auto k : hl::tile(K))
      total = hl::dot(a[i, m, k], b[i, k, n], total);
    c[i, m, n] = total;
  }
}
