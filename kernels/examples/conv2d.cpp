// A 3 x 3 convolution of channel-last images, as a sum of nine products. What lies outside an image
// reads as zero, which is the padding.
#include <tilec/hl.h>

HL_KERNEL(conv2d) {
  auto [B, H, W, C, F] = hl::dims("B", "H", "W", "C", "F");
  auto x = hl::input("x", hl::bf16, {B, H, W, C});
  auto filters = hl::input("filters", hl::bf16, {F, 3, 3, C});
  auto y = hl::output("y", hl::bf16, {B, H, W, F});

  for (auto [b, h, w, f] : hl::tile({B, H, W, F}, {hl::each, hl::each, hl::tuned, hl::tuned})) {
    auto acc = hl::zeros({w, f});
    for (auto [down, right, c] : hl::tile({3, 3, C}, {hl::each, hl::each, hl::tuned}))
      acc = hl::dot(x[b, h + down - 1, w + (right - 1), c], filters[f, down, right, c].T(), acc);
    y[b, h, w, f] = acc;
  }
}
