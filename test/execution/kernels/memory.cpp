#include <tilec/hl.h>
using hl::all;

HL_KERNEL(copy) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N});
  auto y = hl::output("y", dtype, {M, N});
  auto transposed = hl::output("transposed", dtype, {N, M});
  for (auto [m, n] : hl::tile({M, N})) {
    y[m, n] = x[m, n];
    transposed[n, m] = x[m, n].T();
  }
}

// The 1 shows that a zero from outside the tensor is real data.
HL_KERNEL(shifted) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto down = hl::scalar("down", hl::i64);
  auto right = hl::scalar("right", hl::i64);
  auto loaded = hl::output("loaded", hl::f32, {M, N});
  auto stored = hl::output("stored", hl::f32, {M, N});
  for (auto [m, n] : hl::tile({M, N})) {
    loaded[m, n] = x[m + down, n + right] + 1;
    stored[m - down, n - right] = x[m, n];
  }
}

// Each window's start is itself loaded.
HL_KERNEL(windows) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {N});
  auto starts = hl::input("starts", hl::i32, {M});
  auto y = hl::output("y", hl::f32, {M, 6});
  auto first = hl::output("first", hl::f32, {M});
  for (auto m : hl::grid(M)) {
    y[m, all] = x[hl::slice(starts[m], 6)];
    first[m] = x[starts[m]];
  }
}

// Each reload needs what other threads of the instance have stored.
HL_KERNEL(reloaded) {
  auto [B, R] = hl::dims("B", "R");
  auto x = hl::inout("x", hl::f32, {B, 40, 40});
  auto steps = hl::input("steps", hl::f32, {R});
  for (auto b : hl::grid(B)) {
    for (auto r : hl::grid(R)) {
      x[b, all, all] += x[b, all, all].T() * steps[r];
      x[b, 0, all] = x[b, all, 39];
      x[b, hl::slice(1, 40), all] -= x[b, all, all];
    }
  }
}

HL_KERNEL(rebinding) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {2, N});
  for (auto i : hl::tile(N)) {
    auto before = x[i];
    auto named = x[i];
    named += 100;
    x[i] *= 6;
    x[i] /= 2;
    y[0, i] = before;
    y[1, i] = named;
  }
}

// The second launch reads what every instance of the first has stored.
HL_KERNEL(two_launches) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto doubled = hl::output("doubled", hl::f32, {M, N});
  auto sums = hl::output("sums", hl::f32, {N});
  for (auto i : hl::tile(M * N))
    doubled.view({M * N})[i] = 2 * x.view({N * M})[i];
  for (auto n : hl::tile(N)) {
    auto sum = hl::zeros({n});
    for (auto m : hl::tile(M))
      sum += hl::sum(doubled[m, n], 0);
    sums[n] = sum;
  }
}

HL_KERNEL(racing) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  for (auto i : hl::tile(N, 4))
    x[i] = x[i + 1];
}

HL_KERNEL(negate) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::boolean, {N});
  for (auto i : hl::tile(N))
    x[i] = ~x[i];
}

HL_KERNEL(row_ends) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f16, {M, N});
  auto y = hl::output("y", hl::f16, {M, 8});
  for (auto m : hl::tile(M, 4))
    y[m, all] = x[m, hl::slice(N - 8, 8)];
}
