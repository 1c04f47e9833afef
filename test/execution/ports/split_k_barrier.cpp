// A split matmul and the sum of its parts, in one launch. The tiles that sum come last in the grid,
// and wait for all the others.
#include <tilec/hl.h>

HL_KERNEL(split_k_barrier) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::f16, {M, K}), b = hl::input("b", hl::f16, {K, N});
  auto c = hl::output("c", hl::f32, {M, N});
  auto splits = hl::tunable("splits", {3, 8});
  auto parts = hl::scratch("parts", hl::f32, {splits, M, N});
  auto arrivals = hl::scratch("arrivals", hl::i64, {}, hl::zeroed);
  auto share = hl::cdiv(K, splits), tiles = hl::cdiv(M, 32) * hl::cdiv(N, 32);

  for (auto [s, m, n] : hl::tile({splits + 1, M, N}, {hl::each, 32, 32})) {
    auto acc = hl::zeros({m, n});
    auto multiply = [&] {
      for (auto k : hl::tile(hl::span(s * share, hl::minimum(s * share + share, K))))
        acc = hl::dot(a[m, k], b[k, n], acc);
      parts[s, m, n] = acc;
      hl::signal(arrivals[]);
    };
    hl::when(s < splits, multiply, [&] {
      hl::wait(arrivals[], splits * tiles);
      for (auto part : hl::grid(splits))
        acc += parts[part, m, n];
      c[m, n] = acc;
    });
  }
}
