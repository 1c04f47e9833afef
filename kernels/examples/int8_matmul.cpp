// 8-bit integers, whose sums are exact. As weights usually are, `b` is stored transposed.
#include <tilec/hl.h>

HL_KERNEL(int8_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::i8, {M, K});
  auto b = hl::input("b", hl::i8, {N, K});
  auto c = hl::output("c", hl::i32, {M, N});
  hl::sample(a, hl::uniform(-128, 128));
  hl::sample(b, hl::uniform(-128, 128));

  for (auto [m, n] : hl::tile({M, N})) {
    auto total = hl::zeros({m, n}, hl::i32);
    for (auto k : hl::tile(K))
      total = hl::dot(a[m, k], b[n, k].T(), total);
    c[m, n] = total;
  }
}
