#include <tilec/hl.h>
using hl::all;

// Each pair of signs, with operands that are loaded either way round or computed. The sums start at
// the ends of i32, and one dot is too shallow for tensor cores.
HL_KERNEL(signs) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::i8, {M, K}), b = hl::input("b", hl::u8, {K, N});
  auto start = hl::input("start", hl::i32, {M, N});
  auto c = hl::output("c", hl::i32, {4, M, N});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto x = a[all, all], y = b[all, all];
    c[0, all, all] = hl::dot(x, y, start[all, all]);
    c[1, all, all] = hl::dot(x.to(hl::u8), y);
    c[2, all, all] = hl::dot((x + 1).to(hl::u8), (y + 1).to(hl::i8));
    c[3, all, all] = hl::dot(a[all, hl::slice(0, 5)], b[hl::slice(0, 5), all], 7);
  }
}
