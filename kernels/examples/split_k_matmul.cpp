// Atomics, and a choice of the kernel's own for the tuner. When M and N are small there are too few
// tiles to fill the GPU, so several CTAs each take a part of K and add into the result.
#include <tilec/hl.h>

HL_KERNEL(split_k_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto dtype = hl::option("dtype", hl::bf16);
  auto a = hl::input("a", dtype, {M, K});
  auto b = hl::input("b", dtype, {K, N});
  auto c = hl::output("c", hl::f32, {M, N}, hl::zeroed);

  auto parts = hl::tunable("split_k", {16, 1, 2, 4, 8, 32, 64, 128});
  // The compiler can see that a multiple of 64 keeps each part's loads aligned.
  auto length = hl::cdiv(K, 64 * parts) * 64;
  for (auto [part, m, n] : hl::tile({parts, M, N}, {hl::each, hl::tuned, hl::tuned})) {
    auto first = part * length;
    auto total = hl::zeros({m, n});
    for (auto k : hl::tile(hl::span(first, hl::minimum(first + length, K))))
      total = hl::dot(a[m, k], b[k, n], total);
    hl::atomicAdd(c[m, n], total);
  }
}
