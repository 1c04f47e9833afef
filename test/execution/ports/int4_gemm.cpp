// c = a b, where b holds signed 4-bit integers. Each byte has an even row in its low half and the
// next row in its high half.
#include <tilec/hl.h>

HL_KERNEL(int4_gemm) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  hl::require(K % 2 == 0, "the depth K must be even");
  auto a = hl::input("a", hl::bf16, {M, K});
  auto b = hl::input("b", hl::i8, {K / 2, N});
  auto c = hl::output("c", hl::bf16, {M, N});
  hl::sample(b, hl::uniform(-128, 128));

  // A tile can be twice as long as a fixed block, but not as a tuned one.
  const int pairs = 32;
  for (auto [m, n] : hl::tile({M, N})) {
    auto total = hl::zeros({m, n});
    for (auto k : hl::tile(K / 2, pairs)) {
      auto bytes = b[k, n];
      auto low = (bytes << 28) >> 28, high = bytes >> 4;
      auto weights = hl::reshape(hl::stack({low, high}, 1), {2 * pairs, n});
      total = hl::dot(a[m, hl::slice(2 * k.begin(), 2 * pairs)], weights.to(hl::bf16), total);
    }
    c[m, n] = total;
  }
}
