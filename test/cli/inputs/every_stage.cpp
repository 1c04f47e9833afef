// A small kernel that gives the passes of every stage something to do.
#include <tilec/hl.h>

HL_KERNEL(every_stage) {
  auto [M, K] = hl::dims("M", "K");
  auto a = hl::input("a", hl::bf16, {M, K});
  auto b = hl::input("b", hl::bf16, {K, 16});
  auto c = hl::output("c", hl::f32, {M, 16});
  auto x = hl::inout("x", hl::f32, {M, 24});
  for (auto m : hl::tile(M, 64)) {
    auto sum = hl::zeros({m, 16}, hl::f32);
    for (auto k : hl::tile(K, 16))
      sum = hl::dot(a[m, k], b[k, hl::all], sum);
    c[m, hl::all] = sum;
  }
  for (auto m : hl::tile(M, 2))
    x[m, hl::all] = hl::cumsum(x[m, hl::all], 1);
}
