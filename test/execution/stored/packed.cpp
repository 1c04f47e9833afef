#include <tilec/hl.h>
using hl::all;

// Adds a bias to `length` rows from `begin` on, and sums those rows of x.
HL_KERNEL(packed) {
  auto [T] = hl::dims("T");
  auto x = hl::input("x", hl::f32, {T, 8});
  auto bias = hl::input("bias", hl::f32, {8, 8});
  auto begin = hl::maximum(hl::scalar("begin", hl::i32).to(hl::i64), 0);
  auto length = hl::scalar("length", hl::i32);
  auto y = hl::output("y", hl::f32, {T, 8});
  auto total = hl::output("total", hl::f32, {8});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto rows = x.narrow(0, begin, length)[hl::slice(0, 8), all];
    y.narrow(0, begin, length)[hl::slice(0, 8), all] = rows + bias[all, all];
    total[all] = hl::sum(rows, 0);
  }
}
