// Integers of few bits that become 16-bit floats, as quantised weights do.
#include <tilec/hl.h>

#include <vector>

HL_KERNEL(unpack) {
  auto [N] = hl::dims("N");
  const hl::DType dtype = hl::option("dtype", hl::bf16);
  auto words = hl::input("words", hl::i32, {N});
  auto bytes = hl::input("bytes", hl::i8, {N});
  auto unsignedBytes = hl::input("unsigned_bytes", hl::u8, {N});
  auto y = hl::output("y", dtype, {14, N});
  for (auto n : hl::tile(N, 512)) {
    auto w = words[n];
    const std::vector<hl::Value> integers{(w >> 4 & 15) - 8,
                                          w >> 28,
                                          w & 0x55,
                                          (w & 15) - (w >> 8 & 15),
                                          (w & 255) - 128,
                                          (w >> 24) + 100,
                                          w & 1023,
                                          w >> 22,
                                          (w & 7) + 1000,
                                          (w & 3).to(hl::i64) - 2,
                                          ((w & 15) + 120).to(hl::i8),
                                          bytes[n],
                                          unsignedBytes[n],
                                          unsignedBytes[n] >> 4};
    for (int row = 0; const hl::Value &each : integers)
      y[row++, n] = each.to(dtype);
  }
}
