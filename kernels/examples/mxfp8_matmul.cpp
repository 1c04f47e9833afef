// c = a b^T in the MX formats, where each 32 elements along K share a power of two as their scale.
// With --set dtype=e2m1 it is mxfp4.
#include "block_scales.h"

HL_KERNEL(mxfp8_matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  hl::require(K % 32 == 0, "K must be a multiple of 32");
  auto dtype = hl::option("dtype", hl::e4m3);
  auto a = hl::input("a", dtype, {M, K});
  auto b = hl::input("b", dtype, {N, K});
  auto aScales = block_scales::input("a_scales", hl::e8m0, M, K / 32);
  auto bScales = block_scales::input("b_scales", hl::e8m0, N, K / 32);
  auto c = hl::output("c", hl::bf16, {M, N});

  for (auto [m, n] : block_scales::areBlocked() ? hl::tile({M, N}, {128, 128}) : hl::tile({M, N})) {
    auto acc = hl::zeros({m, n});
    // The block along K is fixed, since the number of scales follows from it.
    for (auto k : hl::tile(K, 128))
      acc = hl::scaledDot(a[m, k], block_scales::load(aScales, m, k, 4), b[n, k].T(),
                          block_scales::load(bScales, n, k, 4).T(), acc);
    c[m, n] = acc;
  }
}
