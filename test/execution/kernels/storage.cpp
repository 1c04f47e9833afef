#include <tilec/hl.h>
using hl::all;

HL_KERNEL(any_strides) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {M, N}, hl::strided);
  auto y = hl::output("y", dtype, {M, N}, hl::strided, hl::zeroed);
  for (auto [m, n] : hl::tile({M - 1, N}, {8, 128}))
    y[m, n] = x[m, n] + x[m + 1, n] + x[m.index() * 2, n];
}

HL_KERNEL(declared_strides) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N}, hl::strides({N + 4, 1}));
  auto y = hl::output("y", hl::f32, {M, N}, hl::strides({1, M}));
  for (auto [m, n] : hl::tile({M, N}))
    y[m, n] = x[m, n] * 2;
}

HL_KERNEL(far_rows) {
  auto x = hl::input("x", hl::u8, {3, 16}, hl::strided);
  auto y = hl::output("y", hl::u8, {3, 16});
  for ([[maybe_unused]] auto one : hl::grid(1))
    y[all, all] = x[all, all];
}

// Column sums in two launches, with a part for each block of rows.
HL_KERNEL(two_stages) {
  auto [M, N] = hl::dims("M", "N");
  auto block = hl::blockSize(2, 32);
  auto parts = hl::scratch("parts", hl::f32, {hl::cdiv(M, block), N});
  auto x = hl::input("x", hl::f32, {M, N}, hl::strided);
  auto scale = hl::scalar("scale", hl::f32);
  auto y = hl::output("y", hl::f32, {N});
  for (auto m : hl::tile("rows", M, block))
    parts[m.id(), all] = hl::sum(x[m, all] + hl::zeros({block, 1}), 0);
  for (auto n : hl::tile("columns", N)) {
    auto total = hl::zeros({n});
    for (auto p : hl::tile(parts.size(0), block))
      total += hl::sum(parts[p, n], 0);
    y[n] = total * scale;
  }
}
