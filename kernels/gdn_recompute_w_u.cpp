// Gated DeltaNet, step 1 of 3: applies each chunk's triangular transform A to its keys and values.
// With the option `strided`, its inputs of four axes may have any strides.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(gdn_recompute_w_u) {
  constexpr int chunk = 64;
  auto [B, T, H, K, V] = hl::dims("B", "T", "H", "K", "V");
  const hl::Storage storage = hl::option("strided", false) ? hl::strided : hl::Storage{};
  auto k = hl::input("k", hl::f32, {B, T, H, K}, storage);
  auto v = hl::input("v", hl::f32, {B, T, H, V}, storage);
  auto beta = hl::input("beta", hl::f32, {B, T, H});
  auto A = hl::input("A", hl::f32, {B, T, H, chunk}, storage);
  auto g = hl::input("g", hl::f32, {B, T, H});
  auto w = hl::output("w", hl::f32, {B, T, H, K});
  auto u = hl::output("u", hl::f32, {B, T, H, V});
  hl::sample(k, hl::normal(0, hl::rsqrt(K)));
  hl::sample(beta, hl::uniform(0, 1));
  hl::sample(g, hl::uniform(-0.02F, 0).cumsum(1, chunk));

  // A chunk's rows and columns can be split across CTAs, so that a few chunks still fill the chip.
  // Columns past the narrower of K and V read as zero and are not stored.
  for (auto [batch, t, head, r, c] : hl::tile({B, T, H, chunk, hl::maximum(K, V)},
                                              {hl::each, chunk, hl::each, hl::tuned, hl::tuned})) {
    auto rows = r + t.begin();
    auto strength = beta[batch, t, head];
    auto keys = k[batch, t, head, c] * (strength * hl::exp(g[batch, t, head]))[all, newaxis];
    auto values = v[batch, t, head, c] * strength[all, newaxis];
    auto transform = A[batch, rows, head, all];
    w[batch, rows, head, c] = hl::dot(transform, keys, hl::bf16x3);
    u[batch, rows, head, c] = hl::dot(transform, values, hl::bf16x3);
  }
}
