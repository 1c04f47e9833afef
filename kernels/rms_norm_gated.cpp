// The gated RMSNorm that follows a Gated DeltaNet, computed in f32. For each of G groups of N
// elements in each of M rows:
//   y = (x * rsqrt(mean(x * x) + eps) * weight + bias) * silu(gate)
// weight and bias are [G, N], with a stride of 0 if the groups share them. All inputs may have any
// strides.
//
// Options, with their defaults:
//   dtype=bf16             of x and y
//   gate_dtype=dtype
//   weight_dtype=dtype     of weight and bias
//   has_gate=true
//   has_weight=true
//   has_bias=false
//   sigmoid=false          the gate's activation is the sigmoid, in place of SiLU
//   norm_before_gate=true  false multiplies x by the gate first
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(rms_norm_gated) {
  auto [M, G, N] = hl::dims("M", "G", "N");
  const hl::DType dtype = hl::option("dtype", hl::bf16), gateType = hl::option("gate_dtype", dtype);
  const hl::DType weightType = hl::option("weight_dtype", dtype);
  const bool sigmoid = hl::option("sigmoid", false),
             normFirst = hl::option("norm_before_gate", true);
  auto x = hl::input("x", dtype, {M, G, N}, hl::strided);
  hl::Tensor gate, weight, bias;
  if (hl::option("has_gate", true))
    gate = hl::input("gate", gateType, {M, G, N}, hl::strided);
  if (hl::option("has_weight", true))
    weight = hl::input("weight", weightType, {G, N}, hl::strided);
  if (hl::option("has_bias", false))
    bias = hl::input("bias", weightType, {G, N}, hl::strided);
  auto eps = hl::scalar("eps", hl::f32);
  auto y = hl::output("y", dtype, {M, G, N});
  hl::sample(eps, hl::uniform(1e-6F, 1e-5F));

  for (auto [m, g] : hl::tile({M, G}, {hl::tuned, hl::each})) {
    auto row = x[m, g, all].to(hl::f32);
    hl::Value factor = 1.0F;
    if (gate) {
      auto z = gate[m, g, all].to(hl::f32);
      factor = hl::fastRcp(1 + hl::fastExp(-z));
      if (!sigmoid)
        factor *= z;
    }
    if (!normFirst)
      row *= factor;
    row *= hl::rsqrt(hl::sum(row * row, -1, hl::keepdim) * (1.0F / hl::specialize(N)) + eps);
    if (weight)
      row *= weight[g, all];
    if (bias)
      row += bias[g, all];
    y[m, g, all] = normFirst ? row * factor : row;
  }
}
