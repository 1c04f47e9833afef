// c = alpha a b^T in nvfp4: 4-bit floats, of which each 16 along K share an e4m3 as their scale. At
// a launch, `a` and `b` are bytes of the shapes {M, K / 2} and {N, K / 2}.
#include "block_scales.h"

HL_KERNEL(nvfp4_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  hl::require(K % 16 == 0, "K must be a multiple of 16");
  auto a = hl::input("a", hl::e2m1, {M, K});
  auto b = hl::input("b", hl::e2m1, {N, K});
  auto aScales = block_scales::input("a_scales", hl::e4m3, M, K / 16);
  auto bScales = block_scales::input("b_scales", hl::e4m3, N, K / 16);
  auto alpha = hl::scalar("alpha", hl::f32);
  auto c = hl::output("c", hl::bf16, {M, N});
  // A scale cannot be negative.
  hl::sample(aScales, hl::uniform(0.25, 4));
  hl::sample(bScales, hl::uniform(0.25, 4));

  for (auto [m, n] : block_scales::areBlocked() ? hl::tile({M, N}, {128, 128}) : hl::tile({M, N})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K, 128))
      acc = hl::scaledDot(a[m, k], block_scales::load(aScales, m, k, 8), b[n, k].T(),
                          block_scales::load(bScales, n, k, 8).T(), acc);
    c[m, n] = acc * alpha;
  }
}
