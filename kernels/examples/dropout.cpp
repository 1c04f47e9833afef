// Random numbers. Each depends only on the seed and the element's index, so every config drops the
// same elements, and the backward pass is this kernel again with no mask to keep.
#include <tilec/hl.h>

HL_KERNEL(dropout) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {N});
  auto p = hl::scalar("p", hl::f32);
  auto seed = hl::scalar("seed", hl::i64);
  auto y = hl::output("y", dtype, {N});
  hl::sample(p, hl::uniform(0.1F, 0.5F));

  for (auto i : hl::tile(N))
    y[i] = hl::where(hl::rand(seed, i.index()) >= p, x[i] * (1 / (1 - p)), 0);
}
