// Multiplies one vector by each of some chosen matrices: y[i] = w[ids[i]] x.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(gather_gemv) {
  auto [B, S, N] = hl::dims("B", "S", "N");
  auto w = hl::input("w", hl::f16, {B, S, S});
  auto ids = hl::input("ids", hl::i32, {N});
  auto x = hl::input("x", hl::f16, {S});
  auto y = hl::output("y", hl::f32, {N, S});
  hl::sample(ids, hl::uniform(0, B));

  auto flat = y.view({N * S});
  for (auto r : hl::tile(N * S)) {
    auto matrices = ids[r.index() / S], rows = r.index() % S;
    auto total = hl::zeros({r, 1});
    for (auto k : hl::tile(S))
      total = hl::dot(w[matrices, rows, k], x[k, newaxis], total);
    flat[r] = total[all, 0];
  }
}
