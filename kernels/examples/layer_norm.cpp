// An option that adds an argument. C++ runs while the kernel is traced, so its `if` picks what is
// compiled, and costs nothing at run time.
#include <tilec/hl.h>
using hl::all, hl::keepdim;

HL_KERNEL(layer_norm) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {M, N});
  auto weight = hl::input("weight", dtype, {N});
  hl::Tensor bias;
  if (hl::option("bias", true))
    bias = hl::input("bias", dtype, {N});
  auto y = hl::output("y", dtype, {M, N});
  const double epsilon = hl::option("epsilon", 1e-5);

  for (auto m : hl::tile(M)) {
    auto rows = x[m, all].to(hl::f32);
    // If N is 100 the tile has 128 elements, but the other 28 never reach a mean.
    auto centred = rows - hl::mean(rows, -1, keepdim);
    auto scale = hl::rsqrt(hl::mean(centred * centred, -1, keepdim) + epsilon);
    auto result = centred * scale * weight[all];
    if (bias)
      result += bias[all];
    y[m, all] = result;
  }
}
