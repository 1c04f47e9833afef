// Chunked linear attention with several heads to a tile. Its kinds differ in how the state decays:
// not at all, at a rate for each head (retention), for each token (simple GLA, and Mamba-2's SSD),
// or for each token and key (GLA).
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(linear_attention) {
  auto [H, T, K, V] = hl::dims("H", "T", "K", "V");
  auto q = hl::input("q", hl::f32, {H, T, K}), k = hl::input("k", hl::f32, {H, T, K});
  auto v = hl::input("v", hl::f32, {H, T, V}), o = hl::output("o", hl::f32, {H, T, V});
  // The logarithms of the decays vary along this many of the heads, the tokens and the keys.
  const int64_t axes = hl::option("decay_axes", 0);
  auto g = hl::input("g", hl::f32, {axes > 0 ? H : 1, axes > 1 ? T : 1, axes > 2 ? K : 1});
  auto flipped = [](const hl::Value &x) { return hl::permute(x, {0, 2, 1}); };

  for (auto [h, n] : hl::tile({H, V}, {2, 16})) {
    auto state = hl::zeros({h, K, n});
    for (auto t : hl::tile(T, 16)) {
      auto steps = hl::zeros({h, t, K});
      if (axes > 0)
        steps += axes > 1 ? g[h, t, all] : g[h, all, all];
      auto sofar = hl::cumsum(steps, 1), whole = hl::sum(steps, 1, hl::keepdim);
      auto queries = q[h, t, all] * hl::exp(sofar), keys = k[h, t, all] * hl::exp(-sofar);
      auto scores =
          hl::where(t.index()[all, newaxis] >= t.index(), hl::dot(queries, flipped(keys)), 0);
      o[h, t, n] = hl::dot(scores, v[h, t, n], hl::dot(queries, state));
      state = hl::dot(flipped(keys), v[h, t, n], state) * hl::exp(flipped(whole));
    }
  }
}
