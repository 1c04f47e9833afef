#include <cmath>
#include <tilec/hl.h>
using hl::all;

// What depends on an integer's sign or width.
HL_KERNEL(integers) {
  auto dtype = hl::option("dtype", hl::u32);
  auto x = hl::input("x", dtype, {50}), y = hl::input("y", dtype, {50});
  auto s = hl::scalar("s", dtype);
  auto z = hl::output("z", dtype, {16, 50});
  auto reals = hl::output("reals", hl::f64, {4, 50});
  for (auto i : hl::tile(50, 64)) {
    auto a = x[i], b = y[i];
    int row = 0;
    for (const auto &result :
         {a * b + s, a / b, a % b, hl::cdiv(a, b), hl::maximum(a, b), hl::minimum(a, s),
          a >> (b & 127), ~a, hl::abs(a), a < b, a >= 2.5e9, hl::amax(a, 0), hl::amin(a, 0),
          hl::cumsum(a, 0), a[7] + hl::sum(a, 0), (a.to(hl::f64) * 2 - 100).to(dtype)})
      z[row++, i] = result;
    row = 0;
    for (auto real : {hl::f64, hl::f32, hl::bf16, hl::f16})
      reals[row++, i] = a.to(real);
  }
}

HL_KERNEL(doubles) {
  auto x = hl::input("x", hl::f64, {20, 20});
  auto s = hl::scalar("s", hl::f64);
  auto y = hl::output("y", hl::f64, {18, 20, 20});
  for (auto [m, n] : hl::tile({20, 20}, {24, 24})) {
    auto a = x[m, n], size = hl::abs(a);
    int row = 0;
    for (const auto &result :
         {a * 0.1 + s, 1e300 / a, hl::exp(a), hl::expm1(a), hl::log(size), hl::log2(size),
          hl::sqrt(size), hl::rsqrt(size), hl::sin(a * 1e12), hl::tanh(a), hl::erf(a),
          hl::pow(size, 1.1), hl::sigmoid(a), hl::round(a * 1e10), hl::mean(size, 0),
          hl::cumsum(size, 1), hl::amax(a), hl::dot(size, size.to(hl::f32))})
      y[row++, m, n] = result;
  }
}

HL_KERNEL(from_f64) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f64, {N});
  auto y = hl::output("y", hl::f64, {6, N});
  for (auto i : hl::tile(N, 128)) {
    int row = 0;
    for (auto dtype : {hl::f16, hl::bf16, hl::e4m3, hl::e2m1, hl::i32, hl::u64})
      y[row++, i] = x[i].to(dtype);
  }
}

HL_KERNEL(atomics) {
  auto words = hl::input("words", hl::u64, {100});
  auto x = hl::input("x", hl::f64, {100});
  auto narrow = hl::inout("narrow", hl::u32, {3}), wide = hl::inout("wide", hl::u64, {3});
  auto reals = hl::inout("reals", hl::f64, {4});
  for (auto i : hl::tile(100, 32)) {
    auto first = hl::zerosLike(i.index());
    auto update = [&](const hl::Tensor &tensor, const hl::Value &value) {
      hl::atomicAdd(tensor[first], value);
      hl::atomicMax(tensor[first + 1], value);
      hl::atomicMin(tensor[first + 2], value);
    };
    update(narrow, words[i]);
    update(wide, words[i]);
    update(reals, x[i]);
    hl::atomicMax(reals[first + 3], hl::where(i.index() == 40, std::nan(""), x[i]));
  }
}

HL_KERNEL(widths) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::u64, {N});
  auto bytes = hl::output("bytes", hl::i8, {N, 8});
  auto halves = hl::output("halves", hl::u16, {N, 4});
  auto nibbles = hl::output("nibbles", hl::f32, {N, 16});
  auto swapped = hl::output("swapped", hl::i64, {N});
  for (auto i : hl::tile(N, 64)) {
    bytes[i, all] = hl::bitcast(x[i], hl::i8);
    halves[i, all] = hl::bitcast(x[i], hl::u16);
    nibbles[i, all] = hl::bitcast(x[i], hl::e2m1);
    auto words = hl::bitcast(x[i], hl::i32);
    swapped[i] = hl::bitcast(hl::stack({words[all, 1], words[all, 0]}, -1), hl::i64);
  }
}

HL_KERNEL(bf16_by_i16) {
  auto [M, N, K] = hl::dims("M", "N", "K");
  auto a = hl::input("a", hl::bf16, {M, K}), b = hl::input("b", hl::i16, {K, N});
  auto c = hl::output("c", hl::f32, {M, N});
  for (auto [m, n] : hl::tile({M, N}, {64, 32})) {
    auto acc = hl::zeros({m, n});
    for (auto k : hl::tile(K, 32))
      acc = hl::dot(a[m, k], b[k, n].to(hl::bf16), acc);
    c[m, n] = acc;
  }
}

// One instruction works on a pair of neighbours.
HL_KERNEL(packed_lanes) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f16, {N}), y = hl::output("y", hl::f16, {N});
  for (auto i : hl::tile(N, 512)) {
    auto pairs = hl::bitcast(hl::reshape(x[i], {-1, 2}), hl::u32);
    auto squares = hl::inlinePtx("mul.f16x2 $0, $1, $1;", hl::u32, {pairs});
    y[i] = hl::reshape(hl::bitcast(squares, hl::f16), {-1});
  }
}

HL_KERNEL(negative_scale) {
  auto y = hl::output("y", hl::f32, {2});
  for (auto i : hl::tile(2, 2))
    y[i] = hl::full({i}, -3, hl::e8m0);
}
