#include <tilec/hl.h>
using hl::all;

// Adding 1 fills the padding, which no slice may show.
HL_KERNEL(parts) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N});
  auto at = hl::scalar("at", hl::i32);
  auto picks = hl::input("picks", hl::i32, {5});
  auto row = hl::output("row", dtype, {N});
  auto column = hl::output("column", dtype, {M});
  auto element = hl::output("element", dtype, {1});
  auto aligned = hl::output("aligned", dtype, {M, 8});
  auto anywhere = hl::output("anywhere", dtype, {M, 11});
  auto taken = hl::output("taken", dtype, {5, 3});
  auto zipped = hl::output("zipped", dtype, {5});
  auto copy = hl::output("copy", dtype, {M, N});
  for ([[maybe_unused]] auto one : hl::grid(1)) {
    const auto tile = (x[all, all] + 1).to(dtype);
    row[all] = tile[at, all];
    column[all] = tile[all, 2];
    element[0] = tile[1, at];
    aligned[all, all] = tile[all, hl::slice(at.to(hl::i64) * 8, 8)];
    anywhere[all, all] = tile[all, hl::slice(at, 11)];
    taken[all, all] = tile[picks[all], hl::slice(1, 3)];
    zipped[all] = tile[picks[all], hl::arange(5)];
    for (auto n : hl::tile(N))
      copy[all, n] = tile[all, n];
  }
}

HL_KERNEL(updates) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::inout("x", hl::f32, {M, N});
  auto at = hl::scalar("at", hl::i64);
  for ([[maybe_unused]] auto one : hl::grid(1)) {
    auto tile = x[all, all];
    tile[at, all] = hl::arange(N);
    tile[all, hl::slice(8, 8)] *= 2;
    tile[hl::slice(at, 2), hl::slice(3, 5)] = tile[hl::slice(0, 2), hl::slice(0, 5)];
    tile[0, 1] = 50;
    for (auto i : hl::grid(hl::span(1, M)))
      tile[i, all] += tile[i - 1, all];
    for (auto n : hl::tile(N - 1, 4))
      tile[1, n] = n.id();
    x[all, all] = tile;
  }
}

HL_KERNEL(regroupings) {
  auto [M, A, B] = hl::dims("M", "A", "B");
  auto x = hl::input("x", hl::i32, {M, A * B});
  auto split = hl::output("split", hl::i32, {M, B, A});
  auto merged = hl::output("merged", hl::i32, {M, A * B});
  auto joined = hl::output("joined", hl::i32, {M, 2 * A * B + 3});
  auto stacked = hl::output("stacked", hl::i32, {M, A * B, 3});
  auto flat = hl::output("flat", hl::i32, {hl::cdiv(M, 4), 4 * A * B});
  for (auto m : hl::tile(M)) {
    auto tile = x[m, all] + 1;
    auto flipped = hl::permute(hl::reshape(tile, {m, A, B}), {0, -1, 1});
    split[m, all, all] = flipped;
    merged[m, all] = hl::reshape(flipped, {m, -1});
    joined[m, all] = hl::concat({tile, -tile, hl::full({m, 3}, 5, hl::i32)}, 1);
    stacked[m, all, all] = hl::stack(std::array{tile, tile * 2, tile * 3}, -1);
  }
  for (auto m : hl::tile(M, 4))
    flat[m.id(), all] = hl::reshape(x[m, all] + 1, {-1});
}
