// Each kernel stores a list of expressions, one to a row of its output.
#include <tilec/hl.h>
using hl::all;

static void storeRows(const hl::Tensor &y, std::initializer_list<hl::Value> rows) {
  for (int row = 0; const hl::Value &value : rows)
    y[row++, all] = value;
}

HL_KERNEL(narrow_floats) {
  auto [N] = hl::dims("N");
  auto halves = hl::input("x", hl::f16, {3});
  hl::input("long", hl::boolean, {N});
  auto y = hl::output("y", hl::f32, {14, 3});
  for (auto i : hl::grid(1)) {
    auto x = halves[all], isFirst = hl::arange(3) == i;
    auto big = hl::full({3}, 256, hl::bf16);
    storeRows(y, {x * 100000, x / 131072, x / N, x * N.to(hl::i32), x * 1e-9, x + 2049,
                  hl::where(isFirst, x, -1e30), hl::maximum(x, N), hl::clamp(x, 1e-8, 1e9),
                  hl::load(halves[all], isFirst, 1e5), x * UINT64_MAX, big - (N - 69743),
                  big < N - 69743,
                  hl::concat({hl::zeros({1}, hl::bf16), N[hl::newaxis], hl::zeros({1})}, 0)});
  }
}

HL_KERNEL(integers) {
  auto numbers = hl::input("x", hl::i32, {3});
  auto bytes = hl::input("bytes", hl::u8, {3});
  auto y = hl::output("y", hl::i64, {14, 3});
  for (auto i : hl::grid(1)) {
    auto x = numbers[all], isFirst = hl::arange(3) == i;
    storeRows(y, {hl::pow(x, 2), hl::pow(x, 0), hl::round(x), x == 16777217.0, 16777216.5 < x,
                  x != 4097.5, x >= -1e30, x * 0x9e3779b97f4a7c15ULL, x + 0xffffffffU,
                  hl::full({3}, 1e12 + 1, hl::i64), hl::load(bytes[all], isFirst, -1),
                  hl::load(numbers[all], !isFirst, 0.0), hl::fullLike(x, 16777217.0)});
    y[13, all] = 1e12;
  }
}

HL_KERNEL(conversions) {
  auto dtype = hl::option("dtype", hl::f32);
  auto y = hl::output("y", dtype, {7});
  for ([[maybe_unused]] auto i : hl::grid(1)) {
    // By way of f32 or a double, the first three would be rounded twice.
    y[0] = 1.0625 + 0x1p-40;
    y[1] = 16842753;
    y[2] = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
    y[3] = -1e300;
    y[4] = 1e-300;
    y[5] = UINT64_MAX;
    y[6] = -hl::inf;
  }
}
