#include <tilec/hl.h>
using hl::all, hl::newaxis;

// One dot of whole tensors, at the config's precision unless `named` gives another.
HL_KERNEL(single) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto dtype = hl::option("dtype", hl::f32);
  auto a = hl::input("a", dtype, {M, K});
  auto b = hl::input("b", dtype, {K, N});
  auto c = hl::output("c", hl::f32, {M, N});
  int named = hl::option("named", -1);
  constexpr hl::Precision precisions[] = {hl::ieee, hl::tf32x3, hl::bf16x3, hl::tf32};
  for ([[maybe_unused]] auto once : hl::grid(1))
    c[all, all] = named < 0 ? hl::dot(a[all, all], b[all, all])
                            : hl::dot(a[all, all], b[all, all], precisions[named]);
}

// A product becomes each operand of another, transposed or not.
HL_KERNEL(chained) {
  auto [M, K] = hl::dims("M", "K");
  auto dtype = hl::option("dtype", hl::f32);
  auto a = hl::input("a", dtype, {M, K});
  auto b = hl::input("b", dtype, {M, K});
  auto left = hl::output("left", hl::f32, {M, K});
  auto right = hl::output("right", hl::f32, {K, M});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto scores = hl::dot(a[all, all], b[all, all].T()).to(dtype);
    left[all, all] = hl::dot(scores, b[all, all], hl::dot(scores.T(), a[all, all]));
    right[all, all] = hl::dot(a[all, all].T(), scores, hl::sum(scores, 0)[newaxis, all]);
  }
}

// Past K, both operands are 1 / 0.
HL_KERNEL(reciprocals) {
  auto [M, K] = hl::dims("M", "K");
  auto a = hl::input("a", hl::f32, {M, K});
  auto c = hl::output("c", hl::f32, {M, M});
  for (auto [m, n] : hl::tile({M, M}, {16, 24})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K, 32))
      acc = hl::dot(1 / a[m, k], (1 / a[n, k]).T(), acc);
    c[m, n] = acc;
  }
}

// A short vector is broadcast into a dot's operand on every trip.
HL_KERNEL(scaled) {
  auto [K] = hl::dims("K");
  auto a = hl::input("a", hl::f16, {32, K});
  auto scale = hl::input("scale", hl::f16, {K});
  auto b = hl::input("b", hl::f16, {K, 32});
  auto c = hl::output("c", hl::f32, {32, 32});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto acc = hl::zeros({32, 32});
    for (auto k : hl::tile(K, 16))
      acc = hl::dot(a[all, k] * scale[k][newaxis, all], b[k, all], acc);
    c[all, all] = acc;
  }
}

// Many registers of the sum and of the left operand start with one value, the same zero.
HL_KERNEL(masked) {
  auto a = hl::input("a", hl::f16, {64, 64});
  auto c = hl::output("c", hl::f32, {64, 64});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto isKept = (hl::arange(64) >= 32)[newaxis, all];
    auto kept = hl::where(isKept, a[all, all].to(hl::f32) + 1, 0.0F);
    c[all, all] = hl::dot(kept.to(hl::f16), a[all, all], kept);
  }
}

HL_KERNEL(many) {
  auto a = hl::input("a", hl::bf16, {64, 64});
  auto c = hl::output("c", hl::f32, {64, 64});
  const int count = hl::option("count", 1);
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto sum = hl::zeros({64, 64});
    for (int i = 0; i < count; ++i)
      sum = sum / 2 + hl::dot(a[hl::slice(i, 64), all], a[all, all] * (i + 2));
    c[all, all] = sum;
  }
}
