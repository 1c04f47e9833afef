// One token of causal_conv1d for each of B requests. A state holds a request's last L inputs, the
// oldest first. It is moved up by one in place, and x goes at its end. x and the state may
// have any strides.
//
// Options, with their defaults:
//   dtype=f32           of x, y and the state
//   weight_dtype=dtype  of weight and bias
//   has_bias=true
//   silu=false          applies SiLU to y
//   channel_last=false  the state is [N, L, D] rather than [N, D, L]
//   dense_state=false   the state is dense and D a multiple of 8, without which a state that is not
//                       channel-last is moved an element at a time
//   has_indices=false   the state is a pool of N, and request b has the one at indices[b]; no two
//                       may share one. An index outside the pool is padding: it gives zero, and
//                       touches no state. Without indices, N is B.
#include "causal_conv1d.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>
using hl::all, hl::newaxis;
using Window = std::vector<hl::Value>;

namespace {

/// A dense [N, D, L] pool. Each thread takes the fewest channels whose entries fill whole vectors
/// of 16 bytes, and shifts and sorts those entries in its registers.
struct DensePool {
  hl::Tensor pool;
  int length;
  int vector = pool.dtype() == hl::f32 ? 4 : 8;
  int channels = vector / std::gcd(vector, length);
  /// The channels in a tile.
  int block = std::max(128, 32 * channels);

  /// Appends `token` to the states, and gives the entries that they had.
  Window append(const hl::Range &b, const hl::Value &slots, const hl::Range &d,
                const hl::Value &token) const {
    const int threads = block / channels, elements = channels * length;
    auto groups = pool.view({pool.size(0), pool.size(1) / channels, elements});
    auto own = hl::slice(d.id() * threads, threads);
    auto tokens = hl::reshape(token, {b, threads, channels});

    std::vector<Window> entries(length);
    Window shifted;
    for (int first = 0; first < elements; first += vector) {
      auto loaded = groups[slots, own, hl::slice(first, vector)];
      for (int i = first; i < first + vector; ++i) {
        entries[i % length].push_back(loaded[all, all, i - first]);
        if (i % length > 0)
          shifted.push_back(entries[i % length].back());
        if (i % length == length - 1)
          shifted.push_back(tokens[all, all, i / length]);
      }
    }
    for (int first = 0; first < elements; first += vector)
      groups[slots, own, hl::slice(first, vector)] =
          hl::stack(std::span(shifted).subspan(first, vector), 2);

    Window window;
    for (const Window &entry : entries)
      window.push_back(hl::reshape(hl::stack(entry, 2), {b, block}));
    return window;
  }
};

} // namespace

HL_KERNEL(causal_conv1d_update) {
  auto [B, D, L, W] = hl::dims("B", "D", "L", "W");
  hl::require(L >= W - 1, "the state's length L must be at least the width W less one");
  const hl::DType dtype = hl::option("dtype", hl::f32);
  const hl::DType weightType = hl::option("weight_dtype", dtype);
  const bool silu = hl::option("silu", false), channelLast = hl::option("channel_last", false);
  const bool dense = hl::option("dense_state", false), pooled = hl::option("has_indices", false);
  auto N = pooled ? hl::dims("N")[0] : B;
  if (dense)
    hl::require(D % 8 == 0, "dense_state needs the number of channels D to be a multiple of 8");

  auto x = hl::input("x", dtype, {B, D}, hl::strided);
  auto state = hl::inout("state", dtype, {N, channelLast ? L : D, channelLast ? D : L},
                         dense ? hl::Storage{} : hl::strided);
  auto weight = hl::input("weight", weightType, {D, W});
  hl::Tensor bias, indices;
  if (hl::option("has_bias", true))
    bias = hl::input("bias", weightType, {D});
  if (pooled) {
    indices = hl::input("indices", hl::i32, {B});
    // Requests that the pool has no room for are padding.
    hl::sample(indices, hl::distinct(0, hl::maximum(N, B)));
  }
  auto y = hl::output("y", dtype, {B, D});
  const int width = hl::specialize(W), length = hl::specialize(L);

  const DensePool pool{state, length};
  const bool byVectors = dense && !channelLast && length > 0;
  // Where entries move one at a time, neighbouring lanes must have neighbouring channels.
  const int block = channelLast ? 256 : byVectors ? pool.block : 32;

  for (auto [b, d] : hl::tile({B, D}, {hl::tuned, block})) {
    auto slots = indices ? indices[b].to(hl::i64) : b.index();
    auto token = x[b, d], filter = weight[d, all].to(hl::f32);
    auto acc = bias ? bias[d].to(hl::f32) : hl::zeros({d});

    auto entry = [&](int i) { return channelLast ? state[slots, i, d] : state[slots, d, i]; };
    Window window = byVectors ? pool.append(b, slots, d, token) : Window();
    for (int i = 0; !byVectors && i < length; ++i)
      window.push_back(entry(i));
    window.push_back(token);
    for (int i = 0; !byVectors && i < length; ++i)
      hl::store(entry(i), window[i + 1]);

    // In the order of the channel-last convolution, so that the two give the same bits.
    for (int j = width - 1; j >= 0; --j)
      acc += window[length + 1 - width + j] * filter[all, j];
    if (silu)
      acc = fastSilu(acc);
    y[b, d] = hl::where((slots >= 0 && slots < N)[all, newaxis], acc, 0);
  }
}
