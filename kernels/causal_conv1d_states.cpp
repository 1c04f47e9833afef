// The states [N, L, D] that causal_conv1d_update needs after packed sequences x [T, D]: the last L
// tokens of each, after zeros if it has fewer. x may have any strides. The option `dtype` is f32 by
// default.
#include "packing.h"

HL_KERNEL(causal_conv1d_states) {
  auto [T, D, N, L] = hl::dims("T", "D", "N", "L");
  const hl::DType dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {T, D}, hl::strided);
  const Packing packing = Packing::declare(N, T);
  auto states = hl::output("states", dtype, {N, L, D});

  for (auto [n, i, d] : hl::tile({N, L, D}, {hl::each, hl::tuned, hl::tuned})) {
    const Tokens tokens = packing.sequence(n);
    states[n, i, d] = tokens.of(x)[i + (tokens.length - L), d];
  }
}
