// The smallest kernel: sizes, arguments, one loop over tiles.
#include <tilec/hl.h>

HL_KERNEL(add) {
  // N is read off the tensors at launch, unless --set N=... fixes it.
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::bf16);
  auto x = hl::input("x", dtype, {N});
  auto y = hl::input("y", dtype, {N});
  auto z = hl::output("z", dtype, {N});

  // Each tile is one CTA. The config chooses its size, and the last needs no mask.
  for (auto i : hl::tile(N))
    z[i] = x[i] + y[i];
}
