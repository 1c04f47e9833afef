// `narrow`, for packed data. The rows of `a` come in groups of any size, as tokens sorted by expert
// do, and each group has its own matrix.
#include <tilec/hl.h>

HL_KERNEL(grouped_gemm) {
  auto [T, N, K, G] = hl::dims("T", "N", "K", "G");
  auto dtype = hl::option("dtype", hl::bf16);
  auto a = hl::input("a", dtype, {T, K});
  auto b = hl::input("b", dtype, {G, K, N});
  auto offsets = hl::input("offsets", hl::i32, {G + 1});
  auto c = hl::output("c", dtype, {T, N});
  hl::sample(offsets, hl::offsets(0, T));

  for (auto [g, n] : hl::tile({G, N}, {hl::each, hl::tuned})) {
    auto first = offsets[g], count = offsets[g + 1] - first;
    // Each is now a tensor of `count` rows, and no subscript of it can reach another group.
    auto rows = a.narrow(0, first, count), results = c.narrow(0, first, count);
    for (auto m : hl::tile(count)) {
      auto total = hl::zeros({m, n});
      for (auto k : hl::tile(K))
        total = hl::dot(rows[m, k], b[g, k, n], total);
      results[m, n] = total;
    }
  }
}
