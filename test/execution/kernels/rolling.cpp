#include <tilec/hl.h>
using hl::all, hl::keepdim;

HL_KERNEL(everything) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::inout("x", hl::f32, {M, N});
  auto order = hl::input("order", hl::i32, {N});
  auto facts = hl::output("facts", hl::f32, {4, M});
  auto columns = hl::output("columns", hl::f32, {N}, hl::zeroed);
  auto weights = hl::arange(N) % 3;
  auto most = hl::amax(weights, 0);
  for (auto m : hl::tile(M, 3)) {
    auto rows = x[m, all];
    auto centred = rows - hl::amin(rows, 1, keepdim);
    facts[0, m] = hl::sum(centred * weights, 1);
    facts[1, m] = hl::argmax(rows, 1);
    facts[2, m] = hl::amax(rows.T() - 7, 0) - most;
    facts[3, m] = hl::sum(order[order[all]], 0);
    hl::atomicAdd(columns[all], hl::sum(centred, 0));
    x[m, all] = centred;
  }
}

// The second sum would see what the store has written, if the row were loaded again.
HL_KERNEL(overwritten) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {1});
  for (auto one : hl::grid(1)) {
    auto row = x[all];
    x[all] = row + 1;
    y[one] = hl::sum(row, 0);
  }
}

// The product has two uses, even if it is written twice, so it is not fused into the difference.
HL_KERNEL(scaled_softmax) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {2, N});
  auto y = hl::output("y", hl::f32, {2, N});
  for (auto m : hl::tile(1)) {
    auto s = x[m, all] * 0.3F;
    auto w = hl::exp(s - hl::amax(s, -1, keepdim));
    y[m, all] = w / hl::sum(w, -1, keepdim);
    w = hl::exp(x[m + 1, all] * 0.3F - hl::amax(x[m + 1, all] * 0.3F, -1, keepdim));
    y[m + 1, all] = w / hl::sum(w, -1, keepdim);
  }
}

HL_KERNEL(square) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::f32, {M, 64});
  auto y = hl::output("y", hl::f32, {M});
  for (auto m : hl::tile(M))
    y[m] = hl::cumsum(hl::sum(x[m, all], -1), 0);
}
