// Each kernel stores one operator's result in each row of its output.
#include <tilec/hl.h>

static void storeRows(const hl::Tensor &tensor, const hl::Range &range,
                      std::initializer_list<hl::Value> rows) {
  for (int row = 0; const hl::Value &value : rows)
    tensor[row++, range] = value;
}

HL_KERNEL(arithmetic) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::f32);
  auto as = hl::input("a", dtype, {N});
  auto bs = hl::input("b", dtype, {N});
  auto numbers = hl::output("numbers", dtype, {8, N});
  auto truths = hl::output("truths", hl::boolean, {6, N});
  for (auto i : hl::tile(N)) {
    hl::Value a = as[i], b = bs[i];
    storeRows(numbers, i,
              {a + b, a - b, a * b, hl::maximum(a, b), hl::minimum(a, b), -a, hl::abs(a),
               hl::where(a < b, b, a)});
    storeRows(truths, i, {a == b, a != b, (a < b), a <= b, (a > b), a >= b});
  }
}

HL_KERNEL(logic) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::boolean);
  auto as = hl::input("a", dtype, {N});
  auto bs = hl::input("b", dtype, {N});
  auto bits = hl::output("bits", dtype, {4, N});
  auto truths = hl::output("truths", hl::boolean, {4, N});
  for (auto i : hl::tile(N)) {
    hl::Value a = as[i], b = bs[i];
    storeRows(bits, i, {a & b, a | b, a ^ b, ~a});
    storeRows(truths, i, {!a, a && b, a || b, !as[i] || bs[i]});
  }
}

HL_KERNEL(division) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::i32);
  auto as = hl::input("a", dtype, {N});
  auto bs = hl::input("b", dtype, {N});
  bool isInteger = dtype == hl::i32 || dtype == hl::i64;
  auto y = hl::output("y", dtype, {isInteger ? 12 : 2, N});
  for (auto i : hl::tile(N)) {
    hl::Value a = as[i], b = bs[i];
    if (isInteger)
      storeRows(y, i,
                {a / b, a % b, hl::floordiv(a, b), hl::cdiv(a, b), a / -2, a % -2,
                 hl::floordiv(a, -2), hl::cdiv(a, -2), a / 7, a % 7, hl::floordiv(a, 7),
                 hl::cdiv(a, 7)});
    else
      storeRows(y, i, {a / b, a / 3});
  }
}

// Everything here is known while compiling, once N is fixed.
HL_KERNEL(folded_division) {
  auto [N] = hl::dims("N");
  auto y = hl::output("y", hl::i64, {8, N});
  for (auto i : hl::tile(N)) {
    hl::Value one = 1;
    storeRows(y, i,
              {one / -2, -one / 2, hl::floordiv(one, -2), hl::floordiv(-one, 2), hl::cdiv(-N, 2),
               hl::cdiv(-N, -2), -N % 2, hl::floordiv(-N, 2)});
  }
}

HL_KERNEL(functions) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::f32);
  auto xs = hl::input("x", dtype, {N});
  auto y = hl::output("y", hl::f32, {6, N});
  for (auto i : hl::tile(N)) {
    hl::Value x = xs[i];
    storeRows(y, i, {hl::exp(x), hl::exp2(x), hl::log(x), hl::sqrt(x), hl::rsqrt(x), hl::tanh(x)});
  }
}

HL_KERNEL(literals) {
  auto [N] = hl::dims("N");
  auto halves = hl::input("h", hl::f16, {N});
  auto brains = hl::input("b", hl::bf16, {N});
  auto integers = hl::input("n", hl::i32, {N});
  auto y = hl::output("y", hl::f32, {9, N});
  for (auto i : hl::tile(N)) {
    hl::Value h = halves[i], b = brains[i], n = integers[i], updated = n;
    updated += 5;
    updated *= 3;
    updated -= n;
    updated /= 2;
    storeRows(y, i,
              {h * 0.1, 3 - b, h * b, n * 0.5, n + h, n * (int64_t{1} << 40), (n > 0) + (h > 0),
               hl::clamp(h, -0.5, 1), updated});
  }
}
