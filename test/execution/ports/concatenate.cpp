// Joins two matrices side by side.
#include <tilec/hl.h>

HL_KERNEL(concatenate) {
  auto [M, L, R] = hl::dims("M", "L", "R");
  auto left = hl::input("left", hl::f32, {M, L});
  auto right = hl::input("right", hl::f32, {M, R});
  auto joined = hl::output("joined", hl::f32, {M, L + R});

  for (auto [m, n] : hl::tile({M, L + R}))
    joined[m, n] = hl::where(n.index() < L, left[m, n], right[m, n - L]);
}
