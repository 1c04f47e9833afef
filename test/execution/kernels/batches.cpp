#include <tilec/hl.h>
using hl::all, hl::newaxis;

// Two dots with a reduction between them, as in attention.
HL_KERNEL(chained) {
  auto [B, M, N, D] = hl::dims("B", "M", "N", "D");
  auto dtype = hl::option("dtype", hl::bf16);
  auto q = hl::input("q", dtype, {B, M, D});
  auto k = hl::input("k", dtype, {B, N, D});
  auto v = hl::input("v", dtype, {B, N, D});
  auto y = hl::output("y", hl::f32, {B, M, D});
  for (auto [b, m] : hl::tile({B, M})) {
    auto acc = hl::zeros({b, m, D});
    auto peak = hl::full({b, m}, -hl::inf);
    for (auto n : hl::tile(N)) {
      auto scores = hl::dot(q[b, m, all], k[b, n, all].T()) + 1;
      peak = hl::maximum(peak, hl::amax(scores, -1));
      acc = hl::dot(scores.to(dtype), v[b, n, all], acc);
    }
    y[b, m, all] = acc - peak[all, all, newaxis];
  }
}

HL_KERNEL(ranks) {
  auto [B, M, K, N] = hl::dims("B", "M", "K", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto a = hl::input("a", dtype, {B, 1, M, K});
  auto b = hl::input("b", dtype, {3, K, N});
  auto v = hl::input("v", dtype, {K});
  auto pairs = hl::output("pairs", hl::f32, {B, 3, M, N});
  auto column = hl::output("column", hl::f32, {B, 1, M});
  auto row = hl::output("row", hl::f32, {B, 3, N});
  auto inner = hl::output("inner", hl::f32, {B});
  for (auto i : hl::tile(B)) {
    pairs[i, all, all, all] = hl::dot(a[i, all, all, all], b[all, all, all]);
    column[i, all, all] = hl::dot(a[i, all, all, all], v[all], hl::arange(M));
    row[i, all, all] = hl::dot(v[all], b[all, all, all]);
    inner[i] = hl::dot(v[all], v[all], 1);
  }
}
