#include <tilec/hl.h>
using hl::all;

HL_KERNEL(conversions) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto bytes = hl::input("bytes", hl::u8, {256});
  auto pairs = hl::input("pairs", hl::e2m1, {512});
  auto e8m0 = hl::output("e8m0", hl::u8, {N});
  auto e2m1 = hl::output("e2m1", hl::e2m1, {N});
  auto powers = hl::output("powers", hl::f32, {256});
  auto values = hl::output("values", hl::f32, {512});
  for (auto i : hl::tile(N, 1024)) {
    e8m0[i] = hl::bitcast(x[i].to(hl::e8m0), hl::u8);
    e2m1[i] = x[i];
  }
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    powers[all] = hl::bitcast(bytes[all], hl::e8m0);
    values[all] = pairs[all];
  }
}

// Each way of reaching a tensor of e2m1.
HL_KERNEL(accesses) {
  auto [K] = hl::dims("K");
  auto x = hl::input("x", hl::e2m1, {4, K});
  auto y = hl::output("y", hl::f32, {5, K});
  auto copy = hl::output("copy", hl::e2m1, {K}, hl::zeroed);
  auto flat = x.view({4 * K});
  for (auto k : hl::tile(K, 24)) {
    y[0, k] = x[1, k - 2];
    y[1, k] = flat[k + K];
    y[2, k] = x.narrow(1, 4, 6)[2, k] + x.size(1);
    y[3, k] = hl::load(x[3, k], k.index() % 3 == 0, 0.5);
    y[4, k] = hl::amax(x[hl::arange(2) * 3, k], 0);
  }
  for (auto k : hl::tile(K - 3, 8))
    copy[k] = x[0, k];
}

// The loop stops short of its tensors' ends, and the right operand is stored as it is multiplied.
HL_KERNEL(scaled_dot) {
  auto [M, N, K, Used] = hl::dims("M", "N", "K", "Used");
  auto scale = hl::option("scale", hl::e8m0);
  int run = scale == hl::e8m0 ? 32 : 16, depth = hl::option("depth", 64), count = depth / run;
  auto a = hl::input("a", hl::option("left", hl::e4m3), {M, K});
  auto b = hl::input("b", hl::option("right", hl::e4m3), {K, N});
  auto aScales = hl::input("a_scales", scale, {M, K / run});
  auto bScales = hl::input("b_scales", scale, {K / run, N});
  auto c = hl::output("c", hl::f32, {M, N});
  for (auto [m, n] : hl::tile({M, N}, {hl::tuned, hl::option("columns", 16)})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(Used, depth)) {
      auto runs = hl::slice(k.id() * count, count);
      acc = hl::scaledDot(a[m, k], aScales[m, runs], b[k, n], bScales[runs, n], acc);
    }
    c[m, n] = acc;
  }
}
