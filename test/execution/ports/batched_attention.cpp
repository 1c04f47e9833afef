// Attention with several heads to a tile. With `exclusive`, each token's result loses its part
// along that token's own value.
#include <tilec/hl.h>
using hl::all, hl::keepdim;

HL_KERNEL(batched_attention) {
  auto [H, S, D] = hl::dims("H", "S", "D");
  auto q = hl::input("q", hl::f16, {H, S, D}), k = hl::input("k", hl::f16, {H, S, D});
  auto v = hl::input("v", hl::f16, {H, S, D}), o = hl::output("o", hl::f32, {H, S, D});
  const bool isExclusive = hl::option("exclusive", false);
  for (auto [h, m] : hl::tile({H, S})) {
    auto peak = hl::full({h, m, 1}, -hl::inf), total = hl::zeros({h, m, 1}),
         acc = hl::zeros({h, m, D});
    for (auto n : hl::tile(S)) {
      auto scores = hl::dot(q[h, m, all], hl::permute(k[h, n, all], {0, 2, 1})) * hl::rsqrt(D);
      auto higher = hl::maximum(peak, hl::amax(scores, -1, keepdim));
      auto weights = hl::exp(scores - higher), fading = hl::exp(peak - higher);
      total = total * fading + hl::sum(weights, -1, keepdim);
      acc = hl::dot(weights.to(hl::f16), v[h, n, all], acc * fading);
      peak = higher;
    }
    acc /= total;
    if (isExclusive) {
      auto own = v[h, m, all].to(hl::f32);
      acc -= own * hl::sum(acc * own, -1, keepdim) /
             hl::maximum(hl::sum(own * own, -1, keepdim), 1e-12F);
    }
    o[h, m, all] = acc;
  }
}
