// The inputs of the gated RMSNorm that follows a Gated DeltaNet. For each of G groups of N elements
// in each of M rows, it computes in f32:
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
#pragma once

#include <tilec/hl.h>

struct GatedNorm {
  hl::Value M = hl::dims("M")[0], G = hl::dims("G")[0], N = hl::dims("N")[0];
  hl::DType dtype = hl::option("dtype", hl::bf16), gateType = hl::option("gate_dtype", dtype);
  hl::DType weightType = hl::option("weight_dtype", dtype);
  bool isSigmoid = hl::option("sigmoid", false), normFirst = hl::option("norm_before_gate", true);
  hl::Tensor x = hl::input("x", dtype, {M, G, N}, hl::strided), gate, weight, bias;
  hl::Value eps;

  GatedNorm() {
    if (hl::option("has_gate", true))
      gate = hl::input("gate", gateType, {M, G, N}, hl::strided);
    if (hl::option("has_weight", true))
      weight = hl::input("weight", weightType, {G, N}, hl::strided);
    if (hl::option("has_bias", false))
      bias = hl::input("bias", weightType, {G, N}, hl::strided);
    eps = hl::scalar("eps", hl::f32);
    hl::sample(eps, hl::uniform(1e-6F, 1e-5F));
  }

  struct Activation {
    hl::Value factor = 1.0F, slope = 0.0F;
  };

  Activation activate(const hl::Range &m, const hl::Value &g) const {
    if (!gate)
      return {};
    auto z = gate[m, g, hl::all].to(hl::f32), sigmoid = hl::fastRcp(1 + hl::fastExp(-z));
    if (isSigmoid)
      return {sigmoid, sigmoid * (1 - sigmoid)};
    return {sigmoid * z, sigmoid * (1 + z * (1 - sigmoid))};
  }

  hl::Value mean(const hl::Value &rows) const {
    return hl::sum(rows, -1, hl::keepdim) * (1.0F / hl::specialize(N));
  }

  hl::Value normaliser(const hl::Value &rows) const { return hl::rsqrt(mean(rows * rows) + eps); }

  hl::Value affine(const hl::Value &rows, const hl::Value &g) const {
    auto weighted = weight ? rows * weight[g, hl::all] : rows;
    return bias ? weighted + bias[g, hl::all] : weighted;
  }
};
