// Quantises for nvfp4_matmul.cpp, so that x is about codes * scales / global_scale. The global
// scale brings the others into the range of e4m3, and is usually 448 * 6 / max |x|.
#include "block_scales.h"

HL_KERNEL(nvfp4_quant) {
  auto [M, K] = hl::dims("M", "K");
  hl::require(K % 16 == 0, "K must be a multiple of 16");
  auto x = hl::input("x", hl::bf16, {M, K});
  auto globalScale = hl::scalar("global_scale", hl::f32);
  auto codes = hl::output("codes", hl::e2m1, {M, K});
  auto scales = block_scales::output("scales", hl::e4m3, M, K / 16);
  hl::sample(globalScale, hl::uniform(100, 400));

  int rows = block_scales::areBlocked() ? 128 : 16;
  for (auto [m, k] : hl::tile({M, K}, {rows, 128})) {
    auto runs = hl::reshape(x[m, k].to(hl::f32), {m, 8, 16});
    auto scale = (hl::amax(hl::abs(runs), -1, hl::keepdim) / 6 * globalScale).to(hl::e4m3);
    // The store rounds to e2m1, and packs two of those into each byte.
    codes[m, k] = hl::reshape(runs * hl::where(scale == 0, 0, globalScale / scale), {m, 128});
    block_scales::store(scales, m, k, 8, hl::reshape(scale, {m, 8}));
  }
}
