// What the causal convolution and its one-token update share.
#pragma once

#include <tilec/hl.h>

/// x * sigmoid(x) in five instructions, to a few units in the last place of f32. `hl::silu` takes
/// over twenty, which at 16 bits an element is slower than memory.
inline hl::Value fastSilu(const hl::Value &x) {
  constexpr float log2e = 1.44269504F;
  return x * hl::inlinePtx("rcp.approx.ftz.f32 $0, $1;", hl::f32, {1 + hl::fastExp2(x * -log2e)});
}
