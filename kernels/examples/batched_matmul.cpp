// c[i] = a[i] b[i]. A dot's leading axes are a batch, so the batch is tiled like any other axis.
// Where the matrices are small, a CTA takes several, and its warps share them out.
#include <tilec/hl.h>

HL_KERNEL(batched_matmul) {
  auto [B, M, N, K] = hl::dims("B", "M", "N", "K");
  auto dtype = hl::option("dtype", hl::bf16);
  auto a = hl::input("a", dtype, {B, M, K});
  auto b = hl::input("b", dtype, {B, K, N});
  auto c = hl::output("c", dtype, {B, M, N});

  for (auto [i, m, n] : hl::tile({B, M, N})) {
    auto acc = hl::zeros({i, m, n}, hl::f32);
    for (auto k : hl::tile(K))
      acc = hl::dot(a[i, m, k], b[i, k, n], acc);
    c[i, m, n] = acc;
  }
}
