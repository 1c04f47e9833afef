// Two launches that share scratch. The weight's gradient sums over all rows: each CTA sums its own,
// and a second launch adds up the parts. Unlike atomics, that gives the same bits every time.
#include <tilec/hl.h>
using hl::all, hl::keepdim, hl::newaxis;

HL_KERNEL(rms_norm_backward) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto dy = hl::input("dy", dtype, {M, N});
  auto x = hl::input("x", dtype, {M, N});
  auto weight = hl::input("weight", dtype, {N});
  auto rstd = hl::input("rstd", hl::f32, {M});
  auto dx = hl::output("dx", dtype, {M, N});
  auto dweight = hl::output("dweight", hl::f32, {N});
  hl::sample(rstd, hl::uniform(0.5F, 1.5F));

  // A block size with a name can also shape the scratch.
  auto rowsPerPart = hl::blockSize(8, 256);
  auto parts = hl::scratch("parts", hl::f32, {hl::cdiv(M, rowsPerPart), N});

  for (auto part : hl::tile("rows", M, rowsPerPart)) {
    auto weights = weight[all].to(hl::f32);
    auto total = hl::zeros({N});
    // An inner loop is sequential, and carries `total` from iteration to iteration.
    for (auto m : hl::tile(hl::span(part.begin(), part.end()))) {
      auto scale = rstd[m][all, newaxis];
      auto normed = x[m, all] * scale, gradient = dy[m, all].to(hl::f32);
      auto weighted = gradient * weights;
      dx[m, all] = (weighted - normed * hl::mean(weighted * normed, -1, keepdim)) * scale;
      total += hl::sum(gradient * normed, 0);
    }
    parts[part.id(), all] = total;
  }

  for (auto n : hl::tile("columns", N)) {
    auto total = hl::zeros({n});
    for (auto p : hl::tile(parts.size(0)))
      total += hl::sum(parts[p, n], 0);
    dweight[n] = total;
  }
}
