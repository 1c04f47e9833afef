// The gradients of the gated RMSNorm, with the options of rms_norm_gated.h. With the further option
// shares_weight=true, those of the weight and the bias are [1, N], and are summed over the groups.
//
// Each CTA sums them over its own rows, and a second launch adds up those parts, so every run gives
// the same bits.
#include "rms_norm_gated.h"
using hl::all;

HL_KERNEL(rms_norm_gated_backward) {
  const GatedNorm norm;
  const hl::Value &M = norm.M, &G = norm.G, &N = norm.N;
  const bool sharesWeight = hl::option("shares_weight", false);
  const hl::Value weights = sharesWeight ? 1 : G;
  auto dy = hl::input("dy", norm.dtype, {M, G, N}, hl::strided);
  auto dx = hl::output("dx", norm.dtype, {M, G, N});
  auto dGate = norm.gate ? hl::output("dgate", norm.gateType, {M, G, N}) : hl::Tensor();
  auto dWeight = norm.weight ? hl::output("dweight", norm.weightType, {weights, N}) : hl::Tensor();
  auto dBias = norm.bias ? hl::output("dbias", norm.weightType, {weights, N}) : hl::Tensor();

  auto rowsPerPart = hl::blockSize(16, 512);
  auto count = hl::cdiv(M, rowsPerPart);
  auto parts = hl::scratch("parts", hl::f32, {2, sharesWeight ? count * G : count, weights, N});

  for (auto [part, g] : hl::tile("rows", {M, G}, {rowsPerPart, hl::each})) {
    auto ofWeight = hl::zeros({N}), ofBias = ofWeight;
    for (auto m : hl::tile(hl::span(part.begin(), part.end()))) {
      auto [factor, slope] = norm.activate(m, g);
      auto given = norm.x[m, g, all].to(hl::f32), dOutput = dy[m, g, all].to(hl::f32);
      auto rows = norm.normFirst ? given : given * factor;
      auto scale = norm.normaliser(rows), unit = rows * scale;
      auto dAffine = norm.normFirst ? dOutput * factor : dOutput;
      auto dUnit = norm.weight ? dAffine * norm.weight[g, all] : dAffine;
      auto dRows = (dUnit - unit * norm.mean(dUnit * unit)) * scale;
      dx[m, g, all] = norm.normFirst ? dRows : dRows * factor;
      if (dGate)
        dGate[m, g, all] =
            (norm.normFirst ? dOutput * norm.affine(unit, g) : dRows * given) * slope;
      ofWeight += hl::sum(dAffine * unit, 0);
      ofBias += hl::sum(dAffine, 0);
    }
    auto term = sharesWeight ? part.id() * G + g : part.id(), sum = sharesWeight ? 0 : g;
    if (dWeight)
      parts[0, term, sum, all] = ofWeight;
    if (dBias)
      parts[1, term, sum, all] = ofBias;
  }

  if (!dWeight && !dBias)
    return;
  for (auto [g, n] : hl::tile("columns", {weights, N}, {hl::each, hl::tuned})) {
    auto store = [&](const hl::Tensor &sums, int which) {
      auto total = hl::zeros({n});
      for (auto p : hl::tile(parts.size(1), 256))
        total += hl::sum(parts[which, p, g, n], 0);
      sums[g, n] = total;
    };
    if (dWeight)
      store(dWeight, 0);
    if (dBias)
      store(dBias, 1);
  }
}
