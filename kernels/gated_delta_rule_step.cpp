// One token of Gated DeltaNet for each of B requests. For each value head, with its state S [K, V]:
//   S = exp(g) * S,  S += outer(k, beta * (v - S^T k)),  o = scale * S^T q
// Value head n uses key head n / (HV / H). Request b has the state at indices[b] of a pool of N,
// which is updated in place; no two may share one. An index outside the pool is padding: it gives
// zero, and touches no state. The pool and the other inputs may have any strides.
//
// Options, with their defaults:
//   dtype=bf16        of q, k, v and o
//   beta_dtype=dtype
//   l2norm=false      multiplies q and k by rsqrt(sum of squares + 1e-6)
//   has_scale=false   takes the scalar `scale`, in place of 1 / sqrt(K)
//   has_indices=true  false takes no pool: it leaves `initial_state` [B, HV, K, V] alone, and gives
//                     `final_state` after o
#include <tilec/hl.h>

#include <cmath>
using hl::all, hl::newaxis;

HL_KERNEL(gated_delta_rule_step) {
  auto [B, H, HV, K, V] = hl::dims("B", "H", "HV", "K", "V");
  hl::require(HV % H == 0, "the number of value heads HV must be a multiple of the key heads H");
  const hl::DType dtype = hl::option("dtype", hl::bf16);
  const bool l2norm = hl::option("l2norm", false), pooled = hl::option("has_indices", true);
  auto N = pooled ? hl::dims("N")[0] : B;
  auto q = hl::input("q", dtype, {B, H, K}, hl::strided);
  auto k = hl::input("k", dtype, {B, H, K}, hl::strided);
  auto v = hl::input("v", dtype, {B, HV, V}, hl::strided);
  auto g = hl::input("g", hl::f32, {B, HV}, hl::strided);
  auto beta = hl::input("beta", hl::option("beta_dtype", dtype), {B, HV}, hl::strided);
  auto indices = pooled ? hl::input("indices", hl::i32, {B}, hl::strided) : hl::Tensor();
  auto before = pooled ? hl::inout("state", hl::f32, {N, HV, K, V}, hl::strided)
                       : hl::input("initial_state", hl::f32, {B, HV, K, V}, hl::strided);
  const hl::Value scale = hl::option("has_scale", false)
                              ? hl::scalar("scale", hl::f32)
                              : hl::Value(1 / std::sqrt(hl::specialize(K)));
  auto o = hl::output("o", dtype, {B, HV, V});
  auto after = pooled ? before : hl::output("final_state", hl::f32, {B, HV, K, V});
  hl::sample(k, hl::normal(0, 0.1F));
  hl::sample(g, hl::uniform(-0.1F, 0));
  hl::sample(beta, hl::uniform(0, 1));
  // Requests that the pool has no room for are padding.
  if (pooled)
    hl::sample(indices, hl::distinct(0, hl::maximum(N, B)));

  for (auto [b, n, columns] : hl::tile({B, HV, V}, {hl::each, hl::each, hl::tuned})) {
    auto slot = pooled ? indices[b] : b;
    auto state = before[slot, n, all, columns];
    auto column = [&](const hl::Tensor &tensor) {
      auto x = tensor[b, n / (HV / H), all].to(hl::f32)[all, newaxis];
      return l2norm ? x * hl::rsqrt(hl::sum(x * x) + 1e-6F) : x;
    };
    auto query = column(q), key = column(k);
    state *= hl::exp(g[b, n]);
    state += key * ((v[b, n, columns] - hl::sum(state * key, 0)) * beta[b, n]);
    after[slot, n, all, columns] = state;
    o[b, n, columns] = hl::where(slot >= 0 && slot < N, hl::sum(state * query, 0) * scale, 0);
  }
}
