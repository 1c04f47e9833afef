// One token of causal_conv1d for each of B requests. A state holds a request's last L inputs, the
// oldest first. It is moved up by one in place, and x goes at its end.
//
// Options, with their defaults:
//   dtype=f32           of x, y and the state
//   weight_dtype=dtype  of weight and bias
//   has_bias=true
//   silu=false          applies SiLU to y
//   channel_last=false  the state is [N, L, D] rather than [N, D, L]
//   has_indices=false   the state is a pool of N, and request b has the one at indices[b]; no two
//   may
//                       share one. An index outside the pool is padding: it gives zero, and touches
//                       no state. Without indices, N is B.
#include "causal_conv1d.h"

#include <vector>
using hl::all;

HL_KERNEL(causal_conv1d_update) {
  auto [B, D, L, W] = hl::dims("B", "D", "L", "W");
  hl::require(L >= W - 1, "the state's length L must be at least the width W less one");
  const hl::DType dtype = hl::option("dtype", hl::f32);
  const hl::DType weightType = hl::option("weight_dtype", dtype);
  const bool silu = hl::option("silu", false), channelLast = hl::option("channel_last", false);
  const bool pooled = hl::option("has_indices", false);
  auto N = pooled ? hl::dims("N")[0] : B;

  auto x = hl::input("x", dtype, {B, D}, hl::strided);
  auto state =
      hl::inout("state", dtype, {N, channelLast ? L : D, channelLast ? D : L}, hl::strided);
  auto weight = hl::input("weight", weightType, {D, W});
  hl::Tensor bias, indices;
  if (hl::option("has_bias", true))
    bias = hl::input("bias", weightType, {D});
  if (pooled) {
    indices = hl::input("indices", hl::i32, {B});
    hl::sample(indices, hl::distinct(0, N));
  }
  auto y = hl::output("y", dtype, {B, D});
  const int width = hl::specialize(W), length = hl::specialize(L);

  for (auto [request, d] : hl::tile({B, D}, {1, hl::tuned})) {
    auto b = request.begin();
    auto slot = indices ? indices[b].to(hl::i64) : b;
    auto entry = [&](int i) { return channelLast ? state[slot, i, d] : state[slot, d, i]; };
    std::vector<hl::Value> window;
    for (int i = 0; i < length; ++i)
      window.push_back(entry(i));
    window.push_back(x[b, d]);

    auto filter = weight[d, all];
    auto acc = bias ? bias[d].to(hl::f32) : hl::zeros({d});
    for (int j = 0; j < width; ++j)
      acc += window[length + 1 - width + j].to(hl::f32) * filter[all, j];
    if (silu)
      acc = fastSilu(acc);
    y[b, d] = hl::where(slot >= 0 && slot < N, acc, 0);
    for (int i = 0; i < length; ++i)
      hl::store(entry(i), window[i + 1]);
  }
}
