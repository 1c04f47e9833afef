#include <tilec/hl.h>
using hl::all;

HL_KERNEL(sums) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::option("dtype", hl::f32), {M, N});
  auto y = hl::output("y", hl::f32, {4, M, N});
  for (auto [m, n] : hl::tile({M, N})) {
    auto tile = x[m, n] + 1;
    for (int axis : {0, 1}) {
      y[2 * axis, m, n] = hl::cumsum(tile, axis);
      y[2 * axis + 1, m, n] = hl::cumsum(tile, axis, hl::reverse);
    }
  }
}

// Composing maps v -> a * v + b is associative, but not commutative.
HL_KERNEL(recurrence) {
  auto [M, N] = hl::dims("M", "N");
  auto a = hl::input("a", hl::i32, {M, N});
  auto b = hl::input("b", hl::i32, {M, N});
  auto modulus = hl::scalar("modulus", hl::i32);
  auto states = hl::output("states", hl::i32, {2, M, N});
  auto last = hl::output("last", hl::i32, {M, 2});
  auto compose = [&](auto first, auto then) {
    return std::array{first[0] * then[0] % modulus, (first[1] * then[0] + then[1]) % modulus};
  };
  auto later = [](const hl::Value &, const hl::Value &second) { return second; };
  for (auto m : hl::tile(M)) {
    auto factors = a[m, all], terms = b[m, all];
    states[0, m, all] = hl::scan(compose, {factors, terms}, 1)[1];
    states[1, m, all] = hl::scan(compose, {factors, terms}, 1, hl::reverse)[1];
    last[m, 0] = hl::reduce(compose, {factors, terms}, -1)[1];
    last[m, hl::slice(1, 1)] = hl::reduce(later, terms, -1, hl::keepdim);
  }
}

HL_KERNEL(statistics) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto places = hl::output("places", hl::i64, {2, M});
  auto centred = hl::output("centred", hl::f32, {M, N});
  auto products = hl::output("products", hl::f32, {M, N});
  for (auto m : hl::tile(M)) {
    auto rows = x[m, all];
    places[0, m] = hl::argmax(rows, 1);
    places[1, m] = hl::argmin(rows, -1);
    centred[m, all] = rows - hl::mean(rows, 1, hl::keepdim);
    products[m, all] = hl::cumprod(hl::where(rows < -3, 2, 1), 1);
  }
}
