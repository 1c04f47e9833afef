// A scan within each tile, and a variable that carries it on to the next.
#include <tilec/hl.h>

HL_KERNEL(cumsum) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto y = hl::output("y", hl::f32, {M, N});

  for (auto m : hl::tile(M)) {
    // A carried variable keeps its shape, so it starts with the one that it will have.
    auto before = hl::zeros({m, 1});
    for (auto n : hl::tile(N)) {
      auto values = x[m, n];
      y[m, n] = before + hl::cumsum(values, -1);
      before += hl::sum(values, -1, hl::keepdim);
    }
  }
}
