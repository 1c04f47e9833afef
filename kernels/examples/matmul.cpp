// c = a b, with an optional bias. Nothing here mentions tensor cores, TMA or pipelining: the config
// chooses all of that, and matmul.configs.json has tuned ones.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(matmul) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  // Options are chosen while tracing, as in --set dtype=f16,bias=true.
  auto dtype = hl::option("dtype", hl::bf16);
  auto a = hl::input("a", dtype, {M, K});
  auto b = hl::input("b", dtype, {K, N});
  hl::Tensor bias;
  if (hl::option("bias", false))
    bias = hl::input("bias", dtype, {N});
  auto c = hl::output("c", dtype, {M, N});

  // The outer loop is the grid. The inner one runs in order, and its loads are made ahead.
  for (auto [m, n] : hl::tile({M, N})) {
    auto acc = hl::zeros({m, n}, hl::f32);
    for (auto k : hl::tile(K))
      acc = hl::dot(a[m, k], b[k, n], acc);
    if (bias)
      acc += bias[n][newaxis, all];
    c[m, n] = acc;
  }
}
