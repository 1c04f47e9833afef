// The gated RMSNorm. rms_norm_gated.h has its formula and its options.
#include "rms_norm_gated.h"
using hl::all;

HL_KERNEL(rms_norm_gated) {
  const GatedNorm norm;
  auto y = hl::output("y", norm.dtype, {norm.M, norm.G, norm.N});

  for (auto [m, g] : hl::tile({norm.M, norm.G}, {hl::tuned, hl::each})) {
    auto rows = norm.x[m, g, all].to(hl::f32), factor = norm.activate(m, g).factor;
    if (!norm.normFirst)
      rows *= factor;
    rows = norm.affine(rows * norm.normaliser(rows), g);
    y[m, g, all] = norm.normFirst ? rows * factor : rows;
  }
}
