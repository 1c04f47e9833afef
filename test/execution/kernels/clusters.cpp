// Loops that a cluster can divide, and code that it cannot.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(mixed) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::i32, {M, N}), start = hl::input("start", hl::i32, {M});
  auto totals = hl::output("total", hl::i32, {M}), last = hl::output("last", hl::i32, {M});
  auto count = hl::output("count", hl::i32, {M}, hl::zeroed);
  auto y = hl::output("y", hl::i32, {M, N});
  for (auto m : hl::tile(M, 4)) {
    auto total = start[m], peak = hl::full({m}, -100, hl::i32);
    for (auto n : hl::tile(N, 32)) {
      total += hl::sum(x[m, n], -1).to(hl::i32);
      peak = hl::maximum(peak, hl::amax(x[m, n], -1));
    }
    totals[m] = total;
    hl::atomicAdd(count[m], 1);
    // This one's result depends on the order of its iterations.
    auto latest = hl::zeros({m}, hl::i32);
    for (auto n : hl::tile(N, 1))
      latest = x[m, n.begin()];
    for (auto n : hl::tile(N, 32))
      y[m, n] = x[m, n] - peak[all, newaxis];
    last[m] = latest + total;
  }
}
