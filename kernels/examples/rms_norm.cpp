// Scalar arguments, broadcasting, and a second output that the backward pass will want.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(rms_norm) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {M, N});
  auto weight = hl::input("weight", dtype, {N});
  auto epsilon = hl::scalar("epsilon", hl::f32);
  auto y = hl::output("y", dtype, {M, N});
  auto rstd = hl::output("rstd", hl::f32, {M});
  hl::sample(epsilon, hl::uniform(1e-6F, 1e-5F));

  for (auto m : hl::tile(M)) {
    // Arithmetic on two bf16 values stays in bf16, so widen first.
    auto rows = x[m, all].to(hl::f32);
    auto scale = hl::rsqrt(hl::mean(rows * rows, -1) + epsilon);
    rstd[m] = scale;
    // Shapes line up from the right, as in NumPy: [m, N] * [m, 1] * [N].
    y[m, all] = rows * scale[all, newaxis] * weight[all];
  }
}
