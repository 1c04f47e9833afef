#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(combining) {
  auto [N, D] = hl::dims("N", "D");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::input("x", dtype, {N, D});
  auto bins = hl::input("bins", hl::i32, {N});
  auto y = hl::inout("y", dtype, {6, 5, D});
  for (auto i : hl::tile(N, 12)) {
    auto values = x[i, all], at = bins[i];
    hl::atomicAdd(y[0, at, all], values);
    hl::atomicMax(y[1, at, all], values);
    hl::atomicMin(y[2, at, all], values, values != 0);
    if (dtype == hl::i32 || dtype == hl::i64) {
      hl::atomicAnd(y[3, at, all], values);
      hl::atomicOr(y[4, at, all], values);
      hl::atomicXor(y[5, at, all], values);
    }
  }
}

// Tiles smaller than the CTA are held by several threads, and each must see the old value.
HL_KERNEL(old_values) {
  auto [N] = hl::dims("N");
  auto dtype = hl::option("dtype", hl::f32);
  auto x = hl::inout("x", dtype, {4, N});
  auto olds = hl::output("olds", dtype, {4, N, 40});
  for (auto i : hl::tile(N, 6)) {
    olds[0, i, all] = hl::atomicAdd(x[0, i], 2)[all, newaxis];
    olds[1, i, all] = hl::atomicMax(x[1, i], 1, i.index() % 2 == 0)[all, newaxis];
    olds[2, i, all] = hl::atomicXchg(x[2, i], 9)[all, newaxis];
    olds[3, i, all] = hl::atomicCas(x[3, i], 1, 7)[all, newaxis];
  }
}

// Tiles take jobs from a queue until none is left.
HL_KERNEL(queue) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::i32, {N, 300});
  auto next = hl::scratch("next", hl::i32, {1}, hl::zeroed);
  auto sums = hl::output("sums", hl::i32, {N}, hl::zeroed);
  for ([[maybe_unused]] auto worker : hl::grid(3)) {
    auto job = hl::atomicAdd(next[0], 1);
    auto isLeft = [&] { return job < N; };
    hl::whileLoop(isLeft, [&] {
      hl::atomicAdd(sums[job], hl::sum(x[job, all], 0));
      job = hl::atomicAdd(next[0], 1);
    });
  }
}

HL_KERNEL(racing_store) {
  auto x = hl::inout("x", hl::i32, {1});
  for (auto i : hl::grid(2))
    hl::when(i == 0, [&] { hl::atomicAdd(x[0], 1); }, [&] { x[0] = 1; });
}
