// Quantises for mxfp8_matmul.cpp. Each 32 elements get the least power of two as their scale under
// which none of them saturates.
#include "block_scales.h"

HL_KERNEL(mxfp8_quant) {
  auto [M, K] = hl::dims("M", "K");
  hl::require(K % 32 == 0, "K must be a multiple of 32");
  auto dtype = hl::option("dtype", hl::e4m3);
  auto x = hl::input("x", hl::bf16, {M, K});
  auto codes = hl::output("codes", dtype, {M, K});
  auto scales = block_scales::output("scales", hl::e8m0, M, K / 32);
  float largest = dtype == hl::e2m1 ? 6 : dtype == hl::e4m3 ? 448 : 57344;

  int rows = block_scales::areBlocked() ? 128 : 16;
  for (auto [m, k] : hl::tile({M, K}, {rows, 128})) {
    auto runs = hl::reshape(x[m, k].to(hl::f32), {m, 4, 32});
    auto least = hl::amax(hl::abs(runs), -1, hl::keepdim) / largest;
    auto nearest = least.to(hl::e8m0).to(hl::f32);
    auto scale = hl::where(nearest < least, 2 * nearest, nearest);
    codes[m, k] = hl::reshape(runs * (1 / scale), {m, 128});
    block_scales::store(scales, m, k, 4, hl::reshape(scale.to(hl::e8m0), {m, 4}));
  }
}
