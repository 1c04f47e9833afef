// As many tensors and sizes as the largest of the five ops has, and next to no work.
#include <tilec/hl.h>

HL_KERNEL(seven) {
  auto [B, T, H, K] = hl::dims("B", "T", "H", "K");
  auto a = hl::input("a", hl::f32, {B, T, H, K});
  auto b = hl::input("b", hl::f32, {B, T, H, K});
  auto c = hl::input("c", hl::f32, {B, T, H, K});
  auto d = hl::input("d", hl::f32, {B, T, H, K});
  auto e = hl::input("e", hl::f32, {B, T, H, K});
  auto x = hl::output("x", hl::f32, {B, T, H, K});
  auto y = hl::output("y", hl::f32, {B, T, H, K});

  for (auto [i, t, h, k] : hl::tile({B, T, H, K}, {1, 1, 4, 32})) {
    x[i, t, h, k] = a[i, t, h, k] + b[i, t, h, k];
    y[i, t, h, k] = c[i, t, h, k] + d[i, t, h, k] + e[i, t, h, k];
  }
}
