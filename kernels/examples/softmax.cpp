// Reductions over whole rows. A row too long for registers, such as a vocabulary of 128k, is rolled
// into loops by the compiler: see `reduction_loops` in docs/config.md.
#include <tilec/hl.h>
using hl::all, hl::keepdim;

HL_KERNEL(softmax) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {M, N});
  auto y = hl::output("y", dtype, {M, N});

  for (auto m : hl::tile(M)) {
    // `all` makes N the size of a tile, so it needs --set N=...; any N will do.
    auto rows = x[m, all].to(hl::f32);
    auto weights = hl::exp(rows - hl::amax(rows, -1, keepdim));
    // One division for each row is cheaper than one for each element.
    y[m, all] = weights * (1 / hl::sum(weights, -1, keepdim));
  }
}
