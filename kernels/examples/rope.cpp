// Rotary position embedding: slices of a tensor, rows chosen by index, and a strided argument.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(rope) {
  auto [T, H, D, P] = hl::dims("T", "H", "D", "P");
  hl::require(D % 2 == 0, "the head size D must be even");
  auto dtype = hl::option("dtype", hl::bf16);
  // With any strides, x can be the queries' part of a fused QKV projection, uncopied.
  auto x = hl::input("x", dtype, {T, H, D}, hl::strided);
  auto positions = hl::input("positions", hl::i32, {T});
  auto cosines = hl::input("cos", hl::f32, {P, D / 2});
  auto sines = hl::input("sin", hl::f32, {P, D / 2});
  auto y = hl::output("y", dtype, {T, H, D});
  hl::sample(positions, hl::uniform(0, P));

  auto low = hl::slice(0, D / 2), high = hl::slice(D / 2, D / 2);
  for (auto [t, h] : hl::tile({T, H})) {
    auto cos = cosines[positions[t], newaxis, all], sin = sines[positions[t], newaxis, all];
    auto first = x[t, h, low], second = x[t, h, high];
    y[t, h, low] = first * cos - second * sin;
    y[t, h, high] = second * cos + first * sin;
  }
}
