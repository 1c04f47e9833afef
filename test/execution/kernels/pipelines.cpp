// Loops whose loads take some working out, and loops with several dots.
#include <tilec/hl.h>
using hl::all;

// With `hops`, a page's number is itself looked up, that many times over.
HL_KERNEL(paged) {
  auto [B, P, Pages] = hl::dims("B", "P", "Pages");
  auto x = hl::input("x", hl::bf16, {B, 128, 64});
  auto pages = hl::input("pages", hl::bf16, {Pages, 64, 64});
  auto table = hl::input("table", hl::i32, {B, P});
  auto moved = hl::input("moved", hl::i32, {Pages});
  auto y = hl::output("y", hl::f32, {B, 128, 64});
  const int hops = hl::option("hops", 0);
  for (auto b : hl::grid(B)) {
    auto left = x[b, all, all], acc = hl::zeros({128, 64});
    for (auto p : hl::grid(P)) {
      auto page = table[b, p];
      for (int hop = 0; hop < hops; ++hop)
        page = moved[page];
      acc = hl::dot(left, pages[page, all, all], acc);
    }
    y[b, all, all] = acc;
  }
}

// The rows of `a` are the same in every iteration, and those of `b` are looked up in each.
HL_KERNEL(gathered) {
  auto [M, K, R] = hl::dims("M", "K", "R");
  auto a = hl::input("a", hl::bf16, {R, K}), b = hl::input("b", hl::bf16, {R, 64});
  auto rows = hl::input("rows", hl::i32, {M}), steps = hl::input("steps", hl::i32, {K});
  auto y = hl::output("y", hl::f32, {M, 64});
  for (auto m : hl::tile(M, 128)) {
    auto own = rows[m], acc = hl::zeros({m, 64});
    for (auto k : hl::tile(K, 64))
      acc = hl::dot(a[own, k], b[steps[k], all], acc);
    y[m, all] = acc;
  }
}

// The condition is arithmetic on the iteration, a table's entry, or the sums so far.
HL_KERNEL(conditional) {
  auto [M, K] = hl::dims("M", "K");
  auto a = hl::input("a", hl::bf16, {M, K}), b = hl::input("b", hl::bf16, {K, 64});
  auto kept = hl::input("kept", hl::i32, {hl::cdiv(K, 64)});
  auto y = hl::output("y", hl::f32, {M, 64});
  const int kind = hl::option("kind", 0);
  for (auto m : hl::tile(M, 128)) {
    auto acc = hl::zeros({m, 64});
    for (auto k : hl::tile(K, 64)) {
      auto holds = kind == 0   ? k.id() % 3 != 1
                   : kind == 1 ? kept[k.id()] != 0
                               : hl::amax(hl::amax(acc, 1), 0) < 250;
      hl::when(holds, [&] { acc = hl::dot(a[m, k], b[k, all], acc); });
    }
    y[m, all] = acc;
  }
}

// Two dots share their left operand, which with `doubled` is computed.
HL_KERNEL(gated) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::bf16, {M, K});
  auto b = hl::input("b", hl::bf16, {K, N}), c = hl::input("c", hl::bf16, {K, N});
  auto y = hl::output("y", hl::f32, {M, N});
  const bool doubled = hl::option("doubled", false);
  for (auto [m, n] : hl::tile({M, N}, {128, 64})) {
    auto gate = hl::zeros({m, n}), up = hl::zeros({m, n});
    for (auto k : hl::tile(K, 64)) {
      auto left = doubled ? a[m, k] + a[m, k] : a[m, k];
      gate = hl::dot(left, b[k, n], gate);
      up = hl::dot(left, c[k, n], up);
    }
    y[m, n] = gate * up;
  }
}

// An address that the loop carries, which a producer warp can follow for itself.
HL_KERNEL(linked) {
  auto [P, Pages] = hl::dims("P", "Pages");
  auto x = hl::input("x", hl::bf16, {128, 64});
  auto pages = hl::input("pages", hl::bf16, {Pages, 64, 64});
  auto next = hl::input("next", hl::i32, {Pages});
  auto y = hl::output("y", hl::f32, {128, 64});
  for (auto m : hl::tile(128, 128)) {
    auto left = x[m, all], acc = hl::zeros({m, 64}), page = next[0];
    for (auto step : hl::grid(P)) {
      acc = hl::dot(left, pages[page, all, all], acc);
      page = next[page + step % 2];
    }
    y[m, all] = acc;
  }
}

// The outer loop has loads of its own, and a weight is too narrow for cp.async.
HL_KERNEL(nested) {
  auto [R, N] = hl::dims("R", "N");
  auto x = hl::input("x", hl::f32, {R, N}), bias = hl::input("bias", hl::f32, {R, 256});
  auto weights = hl::input("weights", hl::bf16, {R});
  auto y = hl::output("y", hl::f32, {256});
  for (auto c : hl::tile(256, 256)) {
    auto total = hl::zeros({c});
    for (auto r : hl::grid(R)) {
      auto row = bias[r, c];
      for (auto n : hl::grid(hl::cdiv(N, 256)))
        row += x[r, c + n * 256];
      total += row * weights[r];
    }
    y[c] = total;
  }
}

// The search ends only where its condition holds, since a stride of 0 gets nowhere.
HL_KERNEL(searched) {
  auto [R, N] = hl::dims("R", "N");
  auto x = hl::input("x", hl::f32, {N, 256});
  auto strides = hl::input("strides", hl::i32, {R});
  auto y = hl::output("y", hl::f32, {256});
  for (auto c : hl::tile(256, 256)) {
    auto total = hl::zeros({c});
    for (auto r : hl::grid(R)) {
      auto stride = strides[r];
      hl::when(stride > 0, [&] {
        hl::Value row = 0;
        hl::whileLoop([&] { return row < 5; }, [&] { row += stride; });
        total += x[row, c];
      });
    }
    y[c] = total;
  }
}

// Nothing uses two of the sums, but each iteration's feed the next's.
HL_KERNEL(unused) {
  auto [M, K] = hl::dims("M", "K");
  auto a = hl::input("a", hl::bf16, {M, K}), b = hl::input("b", hl::bf16, {K, 64});
  auto y = hl::output("y", hl::f32, {M, 64});
  for (auto m : hl::tile(M, 128)) {
    auto acc = hl::zeros({m, 64}), product = hl::zeros({m, 64}), sum = hl::zeros({64, 64});
    for (auto k : hl::tile(K, 64)) {
      acc = hl::dot(a[m, k], b[k, all], acc);
      product = hl::dot(a[m, k], b[k + 8, all], product);
      sum += b[k + 16, all];
    }
    y[m, all] = acc;
  }
}
