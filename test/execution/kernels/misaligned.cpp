// Narrow elements in rows of any alignment.
#include <tilec/hl.h>

HL_KERNEL(shifted_copy) {
  auto [M, N, L] = hl::dims("M", "N", "L");
  auto dtype = hl::option("dtype", hl::i16);
  auto x = hl::input("x", dtype, {M, N});
  auto start = hl::scalar("start", hl::i32);
  auto y = hl::output("y", dtype, {M, L});
  auto sums = hl::output("sums", hl::i32, {M}, hl::zeroed);
  const int64_t tap = hl::option("tap", 0);
  for (auto [m, n] : hl::tile({M, L})) {
    y[m, n] = x[m, n + tap] ^ x[m, n + start];
    hl::atomicAdd(sums[m], hl::sum(x[m, n + tap].to(hl::i32), -1));
  }
}
