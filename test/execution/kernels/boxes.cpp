#include <tilec/hl.h>
using hl::all;

// Copies tiles of a tensor of rank 3, moved by `shift` rows and `skew` columns.
HL_KERNEL(moved) {
  auto [B, M, N] = hl::dims("B", "M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {B, M, N});
  auto shift = hl::scalar("shift", hl::i64);
  auto y = hl::output("y", dtype, {B, M, N});
  int skew = hl::option("skew", 0);
  for (auto [b, m, n] : hl::tile({B, M, N}))
    y[b, m, n] = x[b, m + shift, n + skew];
}

// The loop stops short of the tensor's edge, and so must its stores.
HL_KERNEL(inner) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::f32, {M, 32});
  auto y = hl::output("y", hl::f32, {M, 32});
  for (auto m : hl::tile(M - 3, 16))
    y[m, all] = x[m, all];
}

// Every trip stores to one place, in a plane that may not exist.
HL_KERNEL(overwritten) {
  auto [T] = hl::dims("T");
  auto x = hl::input("x", hl::f32, {T, 16, 32});
  auto plane = hl::scalar("plane", hl::i64);
  auto y = hl::output("y", hl::f32, {2, 16, 32});
  for ([[maybe_unused]] auto once : hl::grid(1))
    for (auto t : hl::grid(T))
      y[plane, all, all] = x[t, all, all];
}

// Each trip loads what the last one stored.
HL_KERNEL(running) {
  auto [T] = hl::dims("T");
  auto x = hl::inout("x", hl::f32, {T, 16, 32});
  for ([[maybe_unused]] auto once : hl::grid(1))
    for (auto t : hl::grid(T))
      x[t, all, all] += x[t - 1, all, all];
}

// A loop's bounds and addresses come from memory, and some of its runs have no trip.
HL_KERNEL(segments) {
  auto [N, T] = hl::dims("N", "T");
  auto ends = hl::input("ends", hl::i32, {N});
  auto a = hl::input("a", hl::f16, {T, 64, 32});
  auto b = hl::input("b", hl::f16, {T, 32, 64});
  auto c = hl::output("c", hl::f32, {N, 64, 64});
  for (auto n : hl::grid(N)) {
    auto acc = hl::zeros({64, 64});
    for (auto t : hl::tile(hl::span(ends[n - 1], ends[n]), 1))
      acc = hl::dot(a[t.begin(), all, all], b[t.begin(), all, all], acc);
    c[n, all, all] = acc;
  }
}

// Nothing in the loop uses what it loads, which tempts a compiler to load it after the loop.
HL_KERNEL(last) {
  auto [T] = hl::dims("T");
  auto x = hl::input("x", hl::f32, {T, 64});
  auto y = hl::output("y", hl::f32, {2, 64});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    for (auto half : hl::grid(2)) {
      auto latest = hl::zeros({64});
      for (auto t : hl::grid(T))
        latest = x[t - half, all];
      y[half, all] = latest;
    }
  }
}

// Copies and sums some rows. The slices run past them, and so into the sum unless they read as
// zero.
HL_KERNEL(part) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::f32, {M, 8}, hl::strided);
  auto begin = hl::maximum(hl::scalar("begin", hl::i32).to(hl::i64), 0);
  auto length = hl::scalar("length", hl::i32);
  auto y = hl::output("y", hl::f32, {M, 8}, hl::strided);
  auto total = hl::output("total", hl::f32, {8});
  auto rows = hl::blockSize(8, 512);
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto sum = hl::zeros({8});
    for (auto index : hl::grid(hl::cdiv(length, rows))) {
      auto slice = hl::slice(index * rows, rows);
      auto tile = x.narrow(0, begin, length)[slice, all];
      y.narrow(0, begin, length)[slice, all] = tile;
      sum += hl::sum(tile, 0);
    }
    total[all] = sum;
  }
}

// Copies some tokens of one batch and head, either of which may not exist.
HL_KERNEL(tokens) {
  auto [B, T, H] = hl::dims("B", "T", "H");
  auto x = hl::input("x", hl::f16, {B, T, H, 16}, hl::strided);
  auto batch = hl::scalar("batch", hl::i64), head = hl::scalar("head", hl::i64);
  auto begin = hl::maximum(hl::scalar("begin", hl::i32).to(hl::i64), 0);
  auto length = hl::scalar("length", hl::i32);
  auto y = hl::output("y", hl::f16, {B, T, H, 16});
  auto total = hl::output("total", hl::f32, {16});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto tile = x.narrow(1, begin, length)[batch, hl::slice(0, 8), head, all];
    y.narrow(1, begin, length)[batch, hl::slice(0, 8), head, all] = tile;
    total[all] = hl::sum(tile.to(hl::f32), 0);
  }
}

// A box of 64 elements reaches into the next tile, so what TMA loads has to be masked.
HL_KERNEL(block_sums) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::option("dtype", hl::f32), {N});
  auto sums = hl::output("sums", hl::f32, {hl::cdiv(N, 48)});
  for (auto n : hl::tile(N, 48))
    sums[n.id()] = hl::sum(x[n], 0);
}
