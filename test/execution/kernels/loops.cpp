#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(range_fields) {
  auto [N] = hl::dims("N");
  auto y = hl::inout("y", hl::i64, {5, N});
  for (auto i : hl::tile(hl::span(3, N - 1))) {
    y[0, i] = i.begin();
    y[1, i] = i.end();
    y[2, i] = i.id();
    y[3, i] = i.index();
    y[4, i] = (i - 5).index() + (2 + i).end();
  }
}

// Packed sequences: each one's state starts from `initial` and adds its rows.
HL_KERNEL(packed) {
  auto [S, T] = hl::dims("S", "T");
  auto x = hl::input("x", hl::f32, {T, 24});
  auto offsets = hl::input("offsets", hl::i32, {S + 1});
  auto initial = hl::input("initial", hl::f32, {S, 24});
  auto final = hl::output("final", hl::f32, {S, 24});
  for (auto s : hl::grid(S)) {
    hl::Value state = initial[s, all];
    for (auto t : hl::tile(hl::span(offsets[s], offsets[s + 1])))
      state += hl::sum(x[t, all], 0);
    final[s, all] = state;
  }
}

// Two variables change places on each inner trip, and a scalar counts the trips.
HL_KERNEL(nested) {
  auto [N, R] = hl::dims("N", "R");
  auto x = hl::input("x", hl::i32, {R, N});
  auto y = hl::output("y", hl::i32, {3, N});
  for (auto n : hl::tile(N)) {
    auto a = hl::zeros({n}, hl::i32), b = hl::full({n}, 1, hl::i32);
    hl::Value trips = 0;
    for (auto outer : hl::grid(R)) {
      for (auto inner : hl::grid(outer)) {
        auto next = a + b * x[inner, n];
        a = b;
        b = next;
        trips += 1;
      }
      a -= x[outer, n];
    }
    y[0, n] = a;
    y[1, n] = b;
    y[2, n] = trips;
  }
}

// The last trip has fewer lanes than the variable, which keeps the others as they were.
HL_KERNEL(folded) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {12});
  for ([[maybe_unused]] auto once : hl::grid(1)) {
    auto acc = hl::zeros({12});
    for (auto i : hl::tile(N, 12))
      acc += x[i] + 1;
    y[all] = acc;
  }
}

// Each element is bumped by just one instance, so any tile that is missed or repeated shows.
HL_KERNEL(visit) {
  auto [A, B, C] = hl::dims("A", "B", "C");
  auto x = hl::inout("x", hl::i64, {A, B, C});
  for (auto [a, b, c] : hl::tile({A, B, C}))
    x[a, b, c] += (a.index()[all, newaxis, newaxis] * B + b.index()[all, newaxis]) * C + c.index();
}

// The scalar axes of an outer and an inner loop, on both sides of a tiled one.
HL_KERNEL(scalar_axes) {
  auto [A, B, C] = hl::dims("A", "B", "C");
  auto x = hl::input("x", hl::i64, {A, B, C});
  auto y = hl::inout("y", hl::i64, {A, B, C});
  for (auto [a, b, c] : hl::tile("outer", {A, B, hl::span(1, C)}, {hl::each, hl::tuned, hl::each}))
    for (const auto &[k, earlier] : hl::tile({A, c}, {2, hl::each}))
      y[a, b, c] += hl::sum(x[k, b, earlier], 0) * (a + 1);
}
