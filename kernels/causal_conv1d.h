// What the causal convolution and its one-token update share.
#pragma once

#include <tilec/hl.h>

/// x * sigmoid(x) in five instructions, to a few units in the last place of f32. `hl::silu` takes
/// over twenty, which at 16 bits an element is slower than memory.
inline hl::Value fastSilu(const hl::Value &x) { return x * hl::fastRcp(1 + hl::fastExp(-x)); }
