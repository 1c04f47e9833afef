// Scales each group of G values in a row so that its largest magnitude is that of fp8 e4m3.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(fp8_quant) {
  constexpr float e4m3Max = 448.0F;
  auto [T, H, G] = hl::dims("T", "H", "G");
  hl::require(H % G == 0, "the hidden size H must be a multiple of the group size G");
  auto x = hl::input("x", hl::f32, {T, H});
  auto quantized = hl::output("x_q", hl::f32, {T, H});
  auto scales = hl::output("x_s", hl::f32, {T, H / G});

  auto groups = T * (H / G);
  for (auto r : hl::tile(groups)) {
    auto group = x.view({groups, G})[r, all];
    auto scale = hl::maximum(hl::amax(hl::abs(group), -1), 1e-10F) / e4m3Max;
    // A division takes ten instructions and a branch, so each group has just one.
    auto scaled = group * (1.0F / scale)[all, newaxis];
    quantized.view({groups, G})[r, all] = hl::clamp(scaled, -e4m3Max, e4m3Max);
    scales.view({groups})[r] = scale;
  }
}
