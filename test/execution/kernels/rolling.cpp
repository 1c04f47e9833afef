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
