#include <tilec/hl.h>
using hl::all;

HL_KERNEL(branches) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::f32, {M, 4, 200});
  auto y = hl::output("y", hl::f32, {M, 200});
  auto counts = hl::output("counts", hl::i64, {M});
  for (auto m : hl::grid(M)) {
    auto total = hl::zeros({200});
    hl::Value count = 0;
    for (auto j : hl::grid(4)) {
      auto row = x[m, j, all];
      auto isPositive = hl::sum(row, 0) > 0;
      auto add = [&] {
        total += row - hl::amax(row, 0);
        hl::when(j % 2 == 1, [&] { count += 10; });
        // The other branch must not see this.
        isPositive = false;
      };
      hl::when(isPositive, add, [&] { count += 1; });
    }
    y[m, all] = total;
    counts[m] = count;
  }
}

HL_KERNEL(collatz) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::i64, {N});
  auto steps = hl::output("steps", hl::i32, {N});
  auto ran = hl::output("ran", hl::boolean, {N});
  for (auto i : hl::tile(N)) {
    auto values = x[i];
    auto counts = hl::zeros({i}, hl::i32);
    hl::Value hasRun = false;
    auto anyIsLeft = [&] { return hl::amax(values, 0) != 1; };
    hl::whileLoop(anyIsLeft, [&] {
      hasRun = true;
      counts += values != 1;
      values = hl::where(values == 1, 1, hl::where(values % 2 == 0, values / 2, 3 * values + 1));
    });
    steps[i] = counts;
    ran[i] = hasRun;
  }
}
