// A view, and a C++ helper. The gate and the value are the two halves of each row.
#include <tilec/hl.h>

// Helpers run while the kernel is traced, so they are always inlined.
static hl::Value gated(const hl::Value &gate, const hl::Value &value) {
  return hl::silu(gate.to(hl::f32)) * value;
}

HL_KERNEL(swiglu) {
  auto [M, W] = hl::dims("M", "W");
  hl::require(W % 2 == 0, "the width W must be even");
  auto N = W / 2;
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {M, W});
  auto y = hl::output("y", dtype, {M, N});

  auto halves = x.view({M, 2, N});
  // A scalar subscript drops its axis.
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = gated(halves[m, 0, n], halves[m, 1, n]);
}
