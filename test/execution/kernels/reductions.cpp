#include <tilec/hl.h>
using hl::all;

// The sum, maximum and minimum of a whole tensor along each of its three axes.
HL_KERNEL(each_axis) {
  auto [A, B, C] = hl::dims("A", "B", "C");
  auto dtype = hl::option("dtype", hl::f32);
  auto result = hl::option("result", hl::f32);
  auto x = hl::input("x", dtype, {A, B, C});
  std::array outputs{hl::output("y0", result, {3, B, C}), hl::output("y1", result, {3, A, C}),
                     hl::output("y2", result, {3, A, B})};
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    hl::Value tile = x[all, all, all];
    for (int axis = 0; axis < 3; ++axis) {
      outputs[axis][0, all, all] = hl::sum(tile, axis);
      outputs[axis][1, all, all] = hl::amax(tile, axis - 3);
      outputs[axis][2, all, all] = hl::amin(tile, axis);
    }
  }
}

HL_KERNEL(rows) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::option("dtype", hl::f32), {M, N});
  auto y = hl::output("y", hl::f32, {5, M});
  for (auto m : hl::tile(M)) {
    y[0, m] = hl::sum(x[m, all], 1);
    y[1, m] = hl::sum(x[m, all], 1) / N;
    y[2, m] = hl::amax(x[m, all], 1);
    y[3, m] = hl::amin(-x[m, all], 1);
    y[4, m] = hl::sum(x[m, all] / x[m, all], 1);
  }
}

// The compiler finds these before it widens the elements.
HL_KERNEL(widened_extremes) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::option("dtype", hl::bf16), {M, N});
  auto y = hl::output("y", hl::f32, {4, M});
  for (auto m : hl::tile(M)) {
    auto wide = x[m, all].to(hl::f32);
    y[0, m] = hl::amax(wide, 1);
    y[1, m] = hl::amin(wide, 1);
    y[2, m] = hl::amax(hl::abs(wide), 1);
    y[3, m] = hl::amin(hl::abs(wide), 1);
  }
}

// The last tile of each loop is ragged, and the result is a scalar.
HL_KERNEL(total) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto y = hl::output("y", hl::f32, {2});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    hl::Value sum = 0.0F, peak = -hl::inf;
    for (auto [m, n] : hl::tile({M, N})) {
      sum += hl::sum(hl::sum(x[m, n] + 1, 0), 0);
      peak = hl::maximum(peak, hl::amax(hl::amax(x[m, n], 1), 0));
    }
    y[0] = sum;
    y[1] = peak;
  }
}

HL_KERNEL(unchosen) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {3, N});
  for (auto i : hl::tile(N)) {
    y[0, i] = hl::where(x[i] != 0, 1 / x[i], 0);
    y[1, i] = hl::where(x[i] < 0, x[i], hl::sqrt(x[i]));
    y[2, i] = hl::where(x[i] == x[i], x[i], -1);
  }
}

// ptxas loses one of the negations if it is left to fuse these minimums.
HL_KERNEL(least_negated) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::i32, {3, N});
  auto y = hl::output("y", hl::i32, {2, N});
  for (auto i : hl::tile(N)) {
    y[0, i] = hl::minimum(hl::minimum(-x[0, i], -x[1, i]), -x[2, i]);
    y[1, i] = hl::maximum(hl::abs(x[0, i]), x[1, i]);
  }
}

HL_KERNEL(every_axis) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto y = hl::output("y", hl::f32, {5});
  auto count = hl::output("count", hl::f32, {});
  for (auto [m, n] : hl::tile({M, N}, {8, 64})) {
    auto tile = x[m, n] + hl::full({m, n}, 1);
    y[hl::all] = hl::stack({hl::sum(tile), hl::amax(tile), hl::amin(tile), hl::mean(tile),
                            hl::amax(hl::zerosLike(tile))},
                           0);
    count[] = hl::sum(hl::fullLike(tile, 1));
  }
}
