// The gradients of causal_conv1d.cpp, from those of y and of the final state. Padding gets zeros.
//
// It takes that kernel's options up to has_final_state, but x and dy may always have any strides.
// Each CTA sums the gradients of the weight and the bias over its own tokens, and a second launch
// adds up those parts, so every run gives the same bits.
#include <tilec/hl.h>
#include <vector>
using hl::all, hl::newaxis;

namespace {

/// A thread takes this many tokens in a row, so that it computes few of their neighbours again.
constexpr int run = 8;

/// Tiles for the positions of a run from `first` on.
struct Window {
  int first = 0;
  std::vector<hl::Value> tiles = {};
  hl::Value &operator[](int position) { return tiles[position - first]; }
};

/// Consecutive runs of some channels. A tile holds one position of each, with its axes in the order
/// of the tensors'.
struct Runs {
  bool channelLast;
  int count;
  hl::Value b, begin;
  hl::Range d;

  hl::Value positions(int i) const { return begin + hl::arange(count) * run + i; }
  hl::Value ofRuns(const hl::Value &x) const { return channelLast ? x[all, newaxis] : x; }
  auto at(const hl::Tensor &x, const hl::Value &s) const {
    return channelLast ? x[b, s, d] : x[b, d, s];
  }

  Window load(const hl::Tensor &x, int first, int end) const {
    Window window{first};
    for (int i = first; i < end; ++i) {
      if (channelLast) {
        window.tiles.push_back(x[b, positions(i), d]);
        continue;
      }
      // Whole runs are vectors.
      const int within = i & (run - 1);
      auto tokens = x[b, d, hl::slice(begin + (i - within), count * run)];
      window.tiles.push_back(hl::reshape(tokens, {d, count, run})[all, all, within]);
    }
    return window;
  }

  void store(const hl::Tensor &x, const std::vector<hl::Value> &tiles) const {
    if (!channelLast)
      x[b, d, hl::slice(begin, count * run)] = hl::reshape(hl::stack(tiles, -1), {d, count * run});
    for (int i = 0; channelLast && i < run; ++i)
      x[b, positions(i), d] = tiles[i];
  }
};

struct Backward {
  hl::Tensor x, weight, bias, ids, initial, dy, dFinal, dx, dInitial;
  hl::Value S;
  int width = 0;
  bool silu = false;

  /// `filter` and `sums` have an entry for each tap, and then one for the bias.
  void differentiate(const Runs &runs, const std::vector<hl::Value> &filter,
                     std::vector<hl::Value> &sums) const {
    const int kept = width - 1;
    Window inputs = runs.load(x, -kept, run + kept), slopes = runs.load(dy, 0, run + kept);
    if (initial)
      hl::when(runs.begin < kept, [&] {
        for (int i = -kept; i < 0; ++i)
          inputs[i] += runs.at(initial, runs.positions(i + kept));
      });

    auto idAt = [&](int i) { return runs.ofRuns(ids[runs.b, hl::maximum(runs.positions(i), 0)]); };
    // Adds a term that goes through the tap from one position to the output of another.
    auto add = [&](hl::Value &sum, const hl::Value &term, int from, int to) {
      sum = ids ? hl::where(idAt(from) == idAt(to) && idAt(to) >= 0, sum + term, sum) : sum + term;
    };
    for (int i = 0; i < run + kept; ++i) {
      slopes[i] = slopes[i].to(hl::f32);
      if (silu) {
        auto z = hl::zerosLike(slopes[i]) + filter[width];
        for (int j = 0; j < width; ++j)
          add(z, inputs[i - kept + j] * filter[j], i - kept + j, i);
        auto sigmoid = hl::fastRcp(1 + hl::fastExp(-z));
        slopes[i] *= sigmoid * (1 + z * (1 - sigmoid));
      }
      for (int j = 0; i < run && j <= width; ++j)
        add(sums[j], j < width ? slopes[i] * inputs[i - kept + j] : slopes[i],
            std::min(i - kept + j, i), i);
    }

    auto gradientAt = [&](int i) {
      auto sum = hl::zerosLike(slopes[0]);
      for (int to = std::max(i, 0); to < i + width; ++to)
        add(sum, slopes[to] * filter[kept - (to - i)], i, to);
      return sum;
    };
    auto fromFinal = [&](int i) { return runs.at(dFinal, runs.positions(i + kept) - S); };
    std::vector<hl::Value> gradients(run);
    for (int i = 0; i < run; ++i)
      gradients[i] = gradientAt(i);
    if (dFinal)
      hl::when(runs.begin + runs.count * run + kept > S, [&] {
        for (int i = 0; i < run; ++i)
          gradients[i] += fromFinal(i);
      });
    runs.store(dx, gradients);
    if (initial)
      hl::when(runs.begin == 0, [&] {
        for (int i = -kept; i < 0; ++i)
          hl::store(runs.at(dInitial, runs.positions(i + kept)),
                    dFinal ? gradientAt(i) + fromFinal(i) : gradientAt(i),
                    runs.ofRuns(runs.positions(0) == 0));
      });
  }
};

} // namespace

HL_KERNEL(causal_conv1d_backward) {
  auto [B, D, S, W] = hl::dims("B", "D", "S", "W");
  const hl::DType dtype = hl::option("dtype", hl::f32);
  const hl::DType weightType = hl::option("weight_dtype", dtype);
  const bool channelLast = hl::option("channel_last", false);
  auto rows = channelLast ? S : D, columns = channelLast ? D : S;
  auto stateRows = channelLast ? W - 1 : D, stateColumns = channelLast ? D : W - 1;

  Backward conv;
  const int width = conv.width = hl::specialize(W);
  conv.S = S;
  conv.silu = hl::option("silu", false);
  conv.x = hl::input("x", dtype, {B, rows, columns}, hl::strided);
  conv.weight = hl::input("weight", weightType, {D, W});
  if (hl::option("has_bias", true))
    conv.bias = hl::input("bias", weightType, {D});
  if (hl::option("has_seq_idx", false)) {
    conv.ids = hl::input("seq_idx", hl::i32, {B, S});
    hl::sample(conv.ids, hl::uniform(0, 2).cumsum(1));
  }
  if (hl::option("has_initial_state", false))
    conv.initial = hl::input("initial_state", dtype, {B, stateRows, stateColumns}, hl::strided);
  conv.dy = hl::input("dy", dtype, {B, rows, columns}, hl::strided);
  if (hl::option("has_final_state", false))
    conv.dFinal = hl::input("dfinal_state", dtype, {B, stateRows, stateColumns}, hl::strided);
  conv.dx = hl::output("dx", dtype, {B, rows, columns});
  auto dWeight = hl::output("dweight", weightType, {D, W});
  auto dBias = conv.bias ? hl::output("dbias", weightType, {D}) : hl::Tensor();
  if (conv.initial)
    conv.dInitial = hl::output("dinitial_state", dtype, {B, stateRows, stateColumns}, hl::strided);

  // A warp lies along whichever axis is contiguous. Even a row with no tokens has a part, for the
  // gradient of its initial state.
  const int count = channelLast ? 1 : 32, steps = channelLast ? 16 : 8;
  const int partLength = steps * count * run;
  auto partsOfRow = hl::cdiv(hl::maximum(S, 1), partLength);
  auto parts = hl::scratch("parts", hl::f32, {W + 1, B * partsOfRow, D});

  for (auto [b, part, d] :
       hl::tile("tokens", {B, partsOfRow, D}, {hl::each, hl::each, hl::tuned})) {
    std::vector<hl::Value> filter, sums;
    for (int j = 0; j <= width; ++j) {
      auto factors = j < width ? conv.weight[d, j] : conv.bias ? conv.bias[d] : hl::zeros({d});
      filter.push_back((channelLast ? factors : factors[all, newaxis]).to(hl::f32));
      sums.push_back(channelLast ? hl::zeros({count, d}) : hl::zeros({d, count}));
    }
    auto left = hl::cdiv(hl::maximum(S, 1) - part * partLength, count * run);
    for (auto step : hl::grid(hl::minimum(left, steps)))
      conv.differentiate({channelLast, count, b, (part * steps + step) * (count * run), d}, filter,
                         sums);
    for (int j = 0; j <= width; ++j)
      parts[j, b * partsOfRow + part, d] = hl::sum(sums[j], channelLast ? 0 : 1);
  }

  for (auto [j, d] : hl::tile("channels", {W + 1, D}, {hl::each, hl::tuned})) {
    auto total = hl::zeros({d});
    for (auto p : hl::tile(parts.size(1)))
      total += hl::sum(parts[j, p, d], 0);
    dWeight[d, j] = total;
    if (dBias)
      hl::store(dBias[d], total, j == W);
  }
}
