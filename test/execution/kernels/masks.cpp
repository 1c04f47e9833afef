// Loops whose masks are all true in some iterations.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

// Each sequence attends to the last `window` of its own tokens.
HL_KERNEL(packed_attention) {
  auto [T, H, B] = hl::dims("T", "H", "B");
  auto q = hl::input("q", hl::f16, {T, H, 64});
  auto k = hl::input("k", hl::f16, {T, H, 64});
  auto v = hl::input("v", hl::f16, {T, H, 64});
  auto spans = hl::input("spans", hl::i32, {B, 2});
  auto window = hl::scalar("window", hl::i32);
  auto o = hl::output("o", hl::f32, {T, H, 64});
  for (auto [sequence, head, m] : hl::tile({B, H, T}, {1, 1, 64})) {
    auto h = head.begin(), first = spans[sequence.begin(), 0], length = spans[sequence.begin(), 1];
    auto part = [&](const hl::Tensor &tensor) { return tensor.narrow(0, first, length); };
    hl::when(m.begin() < length, [&] {
      auto queries = part(q)[m, h, all];
      auto peak = hl::full({m}, -1e30F), total = hl::zeros({m}), acc = hl::zeros({m, 64});
      for (auto n : hl::tile(hl::span(hl::maximum(m.begin() - window + 1, 0), m.end()), 32)) {
        auto gap = m.index()[all, newaxis] - n.index()[newaxis, all];
        auto scores = hl::dot(queries, part(k)[n, h, all].T());
        scores = hl::where(gap >= 0 && gap < window, scores, -hl::inf);
        auto newPeak = hl::maximum(peak, hl::amax(scores, -1));
        auto weights = hl::exp2(scores - newPeak[all, newaxis]), rescale = hl::exp2(peak - newPeak);
        total = total * rescale + hl::sum(weights, -1);
        acc = hl::dot(weights.to(hl::f16), part(v)[n, h, all], acc * rescale[all, newaxis]);
        peak = newPeak;
      }
      part(o)[m, h, all] = acc / total[all, newaxis];
    });
  }
}

// Each row of y has a mask of its own. Tripling the sum makes the order of the iterations show.
HL_KERNEL(bands) {
  auto row = hl::scalar("row", hl::i64), reach = hl::scalar("reach", hl::i64);
  auto begin = hl::scalar("begin", hl::i64), end = hl::scalar("end", hl::i64);
  auto y = hl::output("y", hl::i32, {5, 16});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto rows = (hl::arange(16) + row)[all, newaxis];
    auto walk = [&](int number, int block, const auto &masked) {
      auto total = hl::zeros({16}, hl::i32);
      for (auto n : hl::tile(hl::span(begin, end), block)) {
        auto columns = n.index()[newaxis, all];
        total = total * 3 + hl::sum(masked(columns, (rows ^ columns).to(hl::i32) | 1), 1);
      }
      y[number, all] = total;
    };
    walk(0, 32, [&](const auto &n, const auto &x) {
      return hl::where(rows >= n && rows - n < reach, x, 0);
    });
    walk(1, 32, [&](const auto &n, const auto &x) {
      return hl::where(n > rows + reach || n < row / 2, 0, x);
    });
    walk(2, 32, [&](const auto &n, const auto &x) {
      return hl::where((rows - n).to(hl::i32) >= 0, x, 0);
    });
    walk(3, 24,
         [&](const auto &n, const auto &x) { return hl::where(n * 3 - rows * 2 > reach, x, 0); });
    walk(4, 32, [&](const auto &n, const auto &x) { return hl::where(n < reach, x, 0); });
  }
}

// Compares indices of known range with a scalar and with a value for each row, which may be any.
HL_KERNEL(comparisons) {
  auto [M, N] = hl::dims("M", "N");
  auto limits = hl::input("limits", hl::i64, {M});
  auto limit = hl::scalar("limit", hl::i64);
  auto divisor = hl::scalar("divisor", hl::i32);
  auto y = hl::output("y", hl::i64, {6, M, N}, hl::zeroed);
  hl::input("columns", hl::i32, {N});
  hl::require(N <= 1000 && N % 8 == 0, "N must be a multiple of 8, and at most 1000");
  for (auto [m, n] : hl::tile({M, N}, {8, 64})) {
    auto columns = n.index()[newaxis, all], gap = m.index()[all, newaxis] * 2 - columns;
    y[0, m, n] = gap < limit;
    y[1, m, n] = limit <= gap;
    y[2, m, n] = gap != limit;
    y[3, m, n] = columns == limits[m][all, newaxis];
    y[4, m, n] = gap > limits[m][all, newaxis];
    y[5, m, n] = hl::floordiv(columns - 50, hl::maximum(divisor, 1));
  }
}

// Sums the rows of a part of x, which may start before x does and end anywhere.
HL_KERNEL(part_sums) {
  auto [B, T] = hl::dims("B", "T");
  auto x = hl::input("x", hl::f16, {B, T, 2, 16}, hl::strided);
  auto begin = hl::scalar("begin", hl::i64), length = hl::scalar("length", hl::i64);
  auto y = hl::output("y", hl::f32, {B + 1, 8, 16});
  for (auto b : hl::grid(B + 1)) {
    auto sum = hl::zeros({8, 16});
    for (auto t : hl::tile(T, 8))
      sum = sum * 2 + x.narrow(1, begin, length)[b, hl::slice(t.begin(), 8), 1, all];
    y[b, all, all] = sum;
  }
}
