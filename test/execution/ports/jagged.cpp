// Several packed sequences to a tile. Its loop is as long as the longest of them, and a mask ends
// each of the others.
#include <tilec/hl.h>
using hl::all, hl::keepdim, hl::newaxis;

namespace {
class Sequences {
public:
  Sequences(const hl::Tensor &offsets, const hl::Range &b)
      : starts(offsets[b][all, newaxis]), lengths(offsets[b + 1][all, newaxis] - starts) {}

  /// Calls `body` with tiles of rows, of shape [b, t], in which -1 is past a sequence's end.
  template <typename Body>
  void forRows(Body body) const {
    for (auto t : hl::tile(hl::amax(lengths), 16))
      body(hl::where(t.index() < lengths, starts + t.index(), -1));
  }

  hl::Value starts, lengths;
};
} // namespace

HL_KERNEL(jagged_statistics) {
  auto [T, B, D] = hl::dims("T", "B", "D");
  auto x = hl::input("x", hl::f32, {T, D}), offsets = hl::input("offsets", hl::i32, {B + 1});
  auto sums = hl::output("sums", hl::f32, {B, D}), means = hl::output("means", hl::f32, {B, D});
  for (auto [b, d] : hl::tile({B, D}, {4, 16})) {
    const Sequences sequences(offsets, b);
    auto total = hl::zeros({b, d});
    sequences.forRows([&](const hl::Value &rows) { total += hl::sum(x[rows, d], 1); });
    sums[b, d] = total;
    means[b, d] = total / hl::maximum(sequences.lengths, 1);
  }
}

HL_KERNEL(jagged_softmax) {
  auto [T, B, D] = hl::dims("T", "B", "D");
  auto x = hl::input("x", hl::f32, {T, D}), offsets = hl::input("offsets", hl::i32, {B + 1});
  auto y = hl::output("y", hl::f32, {T, D});
  for (auto [b, d] : hl::tile({B, D}, {4, 16})) {
    const Sequences sequences(offsets, b);
    auto peak = hl::full({b, 1, d}, -1e30F), total = hl::zeros({b, 1, d});
    sequences.forRows([&](const hl::Value &rows) {
      auto scores = hl::where(rows[all, all, newaxis] >= 0, x[rows, d], -hl::inf);
      auto higher = hl::maximum(peak, hl::amax(scores, 1, keepdim));
      total = total * hl::exp(peak - higher) + hl::sum(hl::exp(scores - higher), 1, keepdim);
      peak = higher;
    });
    sequences.forRows(
        [&](const hl::Value &rows) { y[rows, d] = hl::exp(x[rows, d] - peak) / total; });
  }
}

// Each sequence is normalised over all its rows and columns at once.
HL_KERNEL(jagged_layer_norm) {
  auto [T, B, D] = hl::dims("T", "B", "D");
  auto x = hl::input("x", hl::f32, {T, D}), offsets = hl::input("offsets", hl::i32, {B + 1});
  auto y = hl::output("y", hl::f32, {T, D});
  for (auto b : hl::tile(B, 4)) {
    const Sequences sequences(offsets, b);
    auto average = [&](auto term) {
      auto total = hl::zeros({b, 1});
      sequences.forRows([&](const hl::Value &rows) {
        total += hl::sum(hl::where(rows >= 0, hl::sum(term(x[rows, all]), 2), 0), 1, keepdim);
      });
      return (total / (sequences.lengths * D))[all, all, newaxis];
    };
    auto mean = average([](const hl::Value &rows) { return rows; });
    auto variance = average([&](const hl::Value &rows) { return (rows - mean) * (rows - mean); });
    sequences.forRows([&](const hl::Value &rows) {
      y[rows, all] = (x[rows, all] - mean) * hl::rsqrt(variance + 1e-6F);
    });
  }
}

HL_KERNEL(jagged_dense_bmm) {
  auto [T, B, D, N] = hl::dims("T", "B", "D", "N");
  auto x = hl::input("x", hl::f16, {T, D}), offsets = hl::input("offsets", hl::i32, {B + 1});
  auto dense = hl::input("dense", hl::f16, {B, D, N}), bias = hl::input("bias", hl::f32, {B, N});
  auto y = hl::output("y", hl::f32, {T, N});
  for (auto [b, n] : hl::tile({B, N}, {4, 16}))
    Sequences(offsets, b).forRows([&](const hl::Value &rows) {
      auto acc = hl::zeros({b, 16, n}) + bias[b, n][all, newaxis, all];
      for (auto d : hl::tile(D, 16))
        acc = hl::dot(x[rows, d], dense[b, d, n], acc);
      y[rows, n] = acc;
    });
}
