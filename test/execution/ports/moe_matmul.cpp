// Multiplies each token by its expert's matrix. `order` lists the tokens by expert, so rows are
// gathered into the product and scattered out of it.
#include <tilec/hl.h>

HL_KERNEL(moe_matmul) {
  auto [T, N, K, E] = hl::dims("T", "N", "K", "E");
  auto x = hl::input("x", hl::bf16, {T, K});
  auto w = hl::input("w", hl::bf16, {E, K, N});
  auto order = hl::input("order", hl::i32, {T});
  auto offsets = hl::input("offsets", hl::i32, {E + 1});
  auto y = hl::output("y", hl::bf16, {T, N});
  hl::sample(order, hl::distinct(0, T));
  hl::sample(offsets, hl::offsets(0, T));

  for (auto e : hl::grid(E)) {
    for (auto [t, n] : hl::tile({hl::span(offsets[e], offsets[e + 1]), N})) {
      auto tokens = order[t];
      auto total = hl::zeros({t, n});
      for (auto k : hl::tile(K))
        total = hl::dot(x[tokens, k], w[e, k, n], total);
      y[tokens, n] = total;
    }
  }
}
