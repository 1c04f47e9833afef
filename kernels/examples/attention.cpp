// Causal attention, in the manner of FlashAttention: each tile of queries walks over the keys with
// a running softmax, so the scores never reach memory.
#include <numbers>
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(causal_attention) {
  auto [H, S, D] = hl::dims("H", "S", "D");
  auto q = hl::input("q", hl::bf16, {H, S, D});
  auto k = hl::input("k", hl::bf16, {H, S, D});
  auto v = hl::input("v", hl::bf16, {H, S, D});
  auto scale = hl::scalar("scale", hl::f32);
  auto o = hl::output("o", hl::bf16, {H, S, D});

  for (auto [head, m] : hl::tile({H, S}, {1, hl::tuned})) {
    auto h = head.begin();
    auto queries = q[h, m, all];
    auto peak = hl::full({m}, -hl::inf, hl::f32);
    auto total = hl::zeros({m}, hl::f32);
    auto acc = hl::zeros({m, D}, hl::f32);

    // Scores are kept in base 2, where an exponential is one instruction.
    auto score = [&](auto n) {
      return hl::dot(queries, k[h, n, all].T()) * (scale * std::numbers::log2e_v<float>);
    };
    auto absorb = [&](auto n, auto scores) {
      auto newPeak = hl::maximum(peak, hl::amax(scores, -1));
      auto weights = hl::fastExp2(scores - newPeak[all, newaxis]);
      auto rescale = hl::fastExp2(peak - newPeak);
      total = total * rescale + hl::sum(weights, -1);
      acc = hl::dot(weights.to(hl::bf16), v[h, n, all], acc * rescale[all, newaxis]);
      peak = newPeak;
    };
    // Only the keys beside the tile's own queries need the mask.
    for (auto n : hl::tile(m.begin()))
      absorb(n, score(n));
    for (auto n : hl::tile(hl::span(m.begin(), m.end()))) {
      auto visible = m.index()[all, newaxis] >= n.index()[newaxis, all];
      absorb(n, hl::where(visible, score(n), -hl::inf));
    }
    o[h, m, all] = acc * (1.0F / total)[all, newaxis];
  }
}
