#include <tilec/hl.h>

// Each tile adds the numbers of its iterations to its own element, so a tile that is taken twice or
// never shows. There are more iterations from tile to tile, or with `shrinks` fewer.
HL_KERNEL(uneven) {
  auto [B, N] = hl::dims("B", "N");
  auto y = hl::inout("y", hl::i32, {B, N});
  const bool shrinks = hl::option("shrinks", false);
  for (auto [b, n] : hl::grid({B, N})) {
    auto total = y[b, n];
    for (auto i : hl::grid(shrinks ? hl::span(n, N) : hl::span(0, n + 1)))
      total += (i + 1).to(hl::i32);
    y[b, n] = total;
  }
}
