#include "offset.h"
#include <tilec/hl.h>

HL_KERNEL(scale) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N});
  auto factor = hl::scalar("factor", hl::i32);
  auto y = hl::output("y", dtype, {M, N});
  auto total = hl::inout("total", dtype, {M, N});

  for (auto [m, n] : hl::tile({M, N})) {
    y[m, n] = x[m, n] * factor + offset;
    total[m, n] += x[m, n];
  }
}
