// Squeeze and excitation: y = x * sigmoid(relu(x down) up). The hidden layer and the gates are
// outputs too, for a backward pass, and each program instance reads back the hidden rows it stored.
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(squeeze_excite) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto x = hl::input("x", hl::f16, {M, N});
  auto down = hl::input("down", hl::f16, {N, K});
  auto up = hl::input("up", hl::f16, {K, N});
  auto hidden = hl::output("hidden", hl::f16, {M, K});
  auto gates = hl::output("gates", hl::f16, {M, N});
  auto y = hl::output("y", hl::f16, {M, N});

  for (auto m : hl::tile(M)) {
    for (auto k : hl::tile(K))
      hidden[m, k] = hl::relu(hl::dot(x[m, all], down[all, k]));
    for (auto n : hl::tile(N)) {
      auto total = hl::zeros({m, n});
      for (auto k : hl::tile(K))
        total = hl::dot(hidden[m, k], up[k, n], total);
      gates[m, n] = hl::sigmoid(total);
      y[m, n] = x[m, n] * gates[m, n];
    }
  }
}
