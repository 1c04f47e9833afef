// What the causal convolution and its update share.
#pragma once

#include <span>
#include <tilec/hl.h>

/// x * sigmoid(x) in five instructions, to a few units in the last place of f32. `hl::silu` takes
/// over twenty, which at 16 bits an element is slower than memory.
inline hl::Value fastSilu(const hl::Value &x) { return x * hl::fastRcp(1 + hl::fastExp(-x)); }

/// The weights and biases of some channels, in f32.
struct Filter {
  hl::Value weights, start;
  int width;
  bool silu;

  Filter(const hl::Tensor &weight, const hl::Tensor &bias, const hl::Range &d, bool silu)
      : weights(weight[d, hl::all].to(hl::f32)), start(bias ? bias[d].to(hl::f32) : hl::zeros({d})),
        width(hl::specialize(weight.size(1))), silu(silu) {}

  /// The output for the last of some consecutive inputs. It sums in the order of the channel-last
  /// convolution, so that the two give the same bits.
  hl::Value operator()(std::span<const hl::Value> inputs) const {
    auto acc = start;
    for (int j = width - 1; j >= 0; --j)
      acc += inputs.last(width)[j] * weights[hl::all, j];
    return silu ? fastSilu(acc) : acc;
  }
};
