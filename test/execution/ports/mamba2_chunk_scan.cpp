// Mamba-2's output within each chunk of L tokens: the decayed state from before the chunk, a causal
// mix of the chunk's own tokens, and a skip connection. Heads share `cb` and `c` in G groups.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(mamba2_chunk_scan) {
  auto [B, T, H, G, P, S, L] = hl::dims("B", "T", "H", "G", "P", "S", "L");
  hl::require(H % G == 0, "the groups G must divide the heads H");
  auto Chunks = hl::cdiv(T, L);
  auto cb = hl::input("cb", hl::bf16, {B, Chunks, G, L, L});
  auto x = hl::input("x", hl::bf16, {B, T, H, P});
  auto dt = hl::input("dt", hl::f32, {B, H, Chunks, L});
  auto decay = hl::input("decay", hl::f32, {B, H, Chunks, L});
  auto c = hl::input("c", hl::bf16, {B, T, G, S});
  auto states = hl::input("states", hl::bf16, {B, Chunks, H, P, S});
  auto skip = hl::input("skip", hl::f32, {H});
  auto y = hl::output("y", hl::bf16, {B, T, H, P});
  hl::sample(dt, hl::uniform(0, 0.2));
  hl::sample(decay, hl::uniform(-0.1, 0).cumsum(3));

  for (auto [batch, head, chunk, m, p] :
       hl::tile({B, H, Chunks, L, P}, {1, 1, 1, hl::tuned, hl::tuned})) {
    auto b = batch.begin(), h = head.begin(), i = chunk.begin(), g = h / (H / G);
    auto tokens = m + i * L;
    auto own = decay[b, h, i, m, newaxis];
    auto total = hl::dot(c[b, tokens, g, all], states[b, i, h, p, all].T()) * hl::exp(own);
    for (auto k : hl::tile(m.end())) {
      auto mix = cb[b, i, g, m, k] * hl::exp(own - decay[b, h, i, k]) * dt[b, h, i, k];
      mix = hl::where(m.index()[all, newaxis] >= k.index(), mix, 0);
      total = hl::dot(mix.to(hl::bf16), x[b, k + i * L, h, p], total);
    }
    y[b, tokens, h, p] = total + x[b, tokens, h, p] * skip[h];
  }
}
