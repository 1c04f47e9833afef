// Normalises each group of C channels over all of an image's P pixels, as diffusion models do. One
// loop finds the mean and the variance, and a second applies them.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(group_norm) {
  auto [B, G, C, P] = hl::dims("B", "G", "C", "P");
  auto x = hl::input("x", hl::bf16, {B, G, C, P});
  auto weight = hl::input("weight", hl::bf16, {G, C});
  auto bias = hl::input("bias", hl::bf16, {G, C});
  auto y = hl::output("y", hl::bf16, {B, G, C, P});

  for (auto [b, g] : hl::grid({B, G})) {
    auto sums = hl::zeros({C}), squares = hl::zeros({C});
    for (auto p : hl::tile(P)) {
      auto values = x[b, g, all, p].to(hl::f32);
      sums += hl::sum(values, -1);
      squares += hl::sum(values * values, -1);
    }
    auto mean = hl::sum(sums) / (C * P);
    auto scale = weight[g, all] * hl::rsqrt(hl::sum(squares) / (C * P) - mean * mean + 1e-5);
    auto shift = bias[g, all] - mean * scale;
    for (auto p : hl::tile(P))
      y[b, g, all, p] = x[b, g, all, p] * scale[all, newaxis] + shift[all, newaxis];
  }
}
