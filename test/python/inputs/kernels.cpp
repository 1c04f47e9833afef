#include <tilec/hl.h>

HL_KERNEL(scale) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto y = hl::output("y", hl::option("out", hl::f32), {M, N});
  auto factor = hl::scalar("factor", hl::i32);
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = x[m, n] * factor;
}

HL_KERNEL(copy) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N});
  auto y = hl::output("y", dtype, {M, N});
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = x[m, n];
}

HL_KERNEL(halves) {
  auto [N] = hl::dims("N");
  hl::require(N % 2 == 0, "N must be even");
  auto x = hl::input("x", hl::f32, {N});
  auto shift = hl::scalar("shift", hl::f16);
  auto first = hl::output("first", hl::f32, {N / 2});
  auto second = hl::output("second", hl::f32, {N / 2});
  for (auto n : hl::tile(N / 2)) {
    first[n] = x[n];
    second[n] = x[n + N / 2] + shift.to(hl::f32);
  }
}

HL_KERNEL(increment) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::i64, {N});
  for (auto n : hl::tile(N))
    x[n] += 1;
}

HL_KERNEL(count) {
  auto [N] = hl::dims("N");
  auto y = hl::output("y", hl::i32, {N});
  for (auto n : hl::tile(N))
    y[n] = n.index();
}

// Adds each row of x to the next, by way of scratch. The first and last rows of y are not written.
HL_KERNEL(pairs) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N}, hl::strided);
  auto y = hl::output("y", hl::f32, {M + 1, N}, hl::strided, hl::zeroed);
  auto copy = hl::scratch("copy", hl::f32, {M, N});
  for (auto [m, n] : hl::tile({M, N}))
    copy[m, n] = x[m, n];
  for (auto [m, n] : hl::tile({M - 1, N}))
    y[m + 1, n] = copy[m, n] + copy[m + 1, n];
}

HL_KERNEL(by_columns) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N});
  auto y = hl::output("y", dtype, {M, N}, hl::strides({1, M + 1}));
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = x[m, n];
}

// Each of `blocks` CTAs adds 1 to y `trips` times.
HL_KERNEL(spin) {
  auto blocks = hl::option("blocks", 1);
  auto trips = hl::scalar("trips", hl::i32);
  auto y = hl::inout("y", hl::i32, {1});
  for (auto block : hl::grid(blocks))
    for (auto trip : hl::grid(trips))
      hl::atomicAdd(y[0], 1);
}
