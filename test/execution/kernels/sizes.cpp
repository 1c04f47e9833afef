#include <tilec/hl.h>

// Adds 1 to the first `rows` rows and `columns` - 1 columns.
HL_KERNEL(corner) {
  auto [M, N] = hl::dims("M", "N");
  auto rows = hl::scalar("rows", hl::i32);
  auto x = hl::inout("x", hl::f32, {M, N}, hl::strided);
  auto columns = hl::scalar("columns", hl::i64);
  for (auto [m, n] : hl::tile({rows, columns - 1}, {4, 32}))
    x[m, n] += 1;
}

HL_KERNEL(scaled) {
  auto [M, K] = hl::dims("M", "K");
  hl::require(K % 4 == 0, "K must be a multiple of 4");
  auto x = hl::input("x", hl::i64, {3 * M, K / 2});
  auto sizes = hl::output("sizes", hl::i64, {2});
  for (auto i : hl::grid(2))
    sizes[i] = hl::where(i == 0, M, K) + x[0, 0];
}

// Each tile holds its end, were it whole, plus 1,000 for each step.
HL_KERNEL(unrolled) {
  auto [N] = hl::dims("N");
  auto y = hl::inout("y", hl::i64, {N});
  auto width = hl::tunable("width", {4, 6, 0});
  auto steps = hl::tunable("steps", {1, 3});
  for (auto n : hl::tile(N, 2 * width)) {
    auto total = hl::sum(hl::full({width}, 2, hl::i64));
    // With the first width, the kernel never reads the steps.
    for (int step = 0; hl::specialize(width) > 4 && step < hl::specialize(steps); ++step)
      total += 1000;
    y[n] = total + n.begin();
  }
}
