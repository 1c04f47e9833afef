#include <tilec/hl.h>
using hl::all;

// Within each tile, along either axis.
HL_KERNEL(tiles) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  int axis = hl::option("axis", 1);
  bool descending = hl::option("descending", false);
  auto x = hl::input("x", dtype, {M, N});
  auto values = hl::output("values", dtype, {M, N});
  auto indices = hl::output("indices", hl::i64, {M, N});
  for (auto [m, n] : hl::tile({M, N})) {
    auto tile = x[m, n];
    values[m, n] = hl::sort(tile, axis, descending);
    indices[m, n] = hl::argsort(tile, axis, descending);
  }
}

// Of the first `length` elements of each row, times a factor for each column.
HL_KERNEL(largest) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  int k = hl::option("k", 1);
  auto x = hl::input("x", dtype, {M, N});
  auto factors = hl::input("factors", dtype, {N});
  auto length = hl::scalar("length", hl::i64);
  auto values = hl::output("values", dtype, {M, k}, hl::zeroed);
  auto indices = hl::output("indices", hl::i64, {M, k}, hl::zeroed);
  for (auto m : hl::tile(M)) {
    for (auto n : hl::tile(length, N)) {
      auto [best, places] = hl::topk(x[m, n] * factors[n], k, -1);
      values[m, all] = best;
      indices[m, all] = places;
    }
  }
}

HL_KERNEL(counts) {
  auto [M, N] = hl::dims("M", "N");
  int bins = hl::option("bins", 1);
  auto x = hl::input("x", hl::option("dtype", hl::i32), {M, N});
  auto y = hl::output("y", hl::i32, {bins});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto total = hl::zeros({bins}, hl::i32);
    for (auto m : hl::tile(M))
      total += hl::histogram(x[m, all], bins);
    y[all] = total;
  }
}
