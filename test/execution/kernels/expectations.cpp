#include <tilec/hl.h>

HL_KERNEL(positive) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto limit = hl::scalar("limit", hl::i64);
  auto y = hl::output("y", hl::f32, {M, N});
  for (auto [m, n] : hl::tile({M, N}, {3, 20})) {
    // Past a ragged edge there are zeros, which must not count.
    hl::expect(x[m, n] > 0, "x must be 100% positive");
    hl::when(n.id() == 0, [&] { hl::expect(m.begin() < limit, "too many rows"); });
    y[m, n] = x[m, n];
  }
}
