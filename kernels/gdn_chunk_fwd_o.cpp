// Gated DeltaNet, step 3 of 3: each token's output, from the state that its chunk started with and
// from the chunk's own earlier tokens.
// With the option `strided`, its inputs of four axes may have any strides.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(gdn_chunk_fwd_o) {
  constexpr int chunk = 64;
  auto [B, T, H, K, V] = hl::dims("B", "T", "H", "K", "V");
  const hl::Storage storage = hl::option("strided", false) ? hl::strided : hl::Storage{};
  auto q = hl::input("q", hl::f32, {B, T, H, K}, storage);
  auto k = hl::input("k", hl::f32, {B, T, H, K}, storage);
  auto vNew = hl::input("v_new", hl::f32, {B, T, H, V}, storage);
  auto h = hl::input("h", hl::f32, {B, hl::cdiv(T, chunk), H, K, V});
  auto g = hl::input("g", hl::f32, {B, T, H});
  auto o = hl::output("o", hl::f32, {B, T, H, V});
  hl::sample(k, hl::normal(0, hl::rsqrt(K)));
  hl::sample(g, hl::uniform(-0.02F, 0).cumsum(1, chunk));

  // A chunk's rows and columns can be split across CTAs, so that a few chunks still fill the chip.
  for (auto [batch, t, head, r, c] :
       hl::tile({B, T, H, chunk, V}, {hl::each, chunk, hl::each, hl::tuned, hl::tuned})) {
    auto rows = r + t.begin();

    // Wide heads are taken a part at a time, so that loading one overlaps multiplying another.
    auto scores = hl::zeros({r, t}, hl::f32);
    auto fromState = hl::zeros({r, c}, hl::f32);
    for (auto d : hl::tile(K)) {
      auto queries = q[batch, rows, head, d];
      scores = hl::dot(queries, k[batch, t, head, d].T(), scores, hl::bf16x3);
      fromState = hl::dot(queries, h[batch, t.id(), head, d, c], fromState, hl::bf16x3);
    }

    // Above the diagonal the decay may overflow, which `where` keeps out of the result.
    auto gate = g[batch, rows, head][all, newaxis];
    auto earlierGate = g[batch, t, head][newaxis, all];
    auto causal = rows.index()[all, newaxis] >= t.index()[newaxis, all];
    auto weights = hl::where(causal, scores * hl::fastExp(gate - earlierGate), 0.0F);
    o[batch, rows, head, c] =
        hl::dot(weights, vNew[batch, t, head, c], fromState * hl::fastExp(gate), hl::bf16x3) *
        hl::rsqrt(K);
  }
}
