// Normalises rows of any length. One pass finds each row's mean and variance by Welford's method,
// which stays accurate when the mean dwarfs the deviation.
#include <tilec/hl.h>
using hl::keepdim;

HL_KERNEL(welford) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto weight = hl::input("weight", hl::f32, {N});
  auto bias = hl::input("bias", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {M, N});

  for (auto m : hl::tile(M)) {
    auto mean = hl::zeros({m, 1}), squares = hl::zeros({m, 1});
    for (auto n : hl::tile(N)) {
      auto part = x[m, n];
      auto partMean = hl::mean(part, -1, keepdim);
      auto share = (n.end() - n.begin()).to(hl::f32) / n.end();
      auto shift = partMean - mean;
      squares +=
          hl::sum(hl::pow(part - partMean, 2), -1, keepdim) + shift * shift * share * n.begin();
      mean += shift * share;
    }
    auto scale = hl::rsqrt(squares / N + 1e-5);
    for (auto n : hl::tile(N))
      y[m, n] = (x[m, n] - mean) * scale * weight[n] + bias[n];
  }
}
