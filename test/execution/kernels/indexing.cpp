#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(gathers) {
  auto [R, D, N] = hl::dims("R", "D", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto table = hl::input("table", dtype, {R, D});
  auto rows = hl::input("rows", hl::i64, {N});
  auto columns = hl::input("columns", hl::i32, {N});
  auto outer = hl::output("outer", dtype, {N, D});
  auto across = hl::output("across", dtype, {3, N});
  auto zipped = hl::output("zipped", dtype, {N});
  auto grid = hl::output("grid", dtype, {N, 5});
  for (auto i : hl::tile(N)) {
    outer[i, all] = table[rows[i], all];
    across[all, i] = table[hl::slice(1, 3), columns[i]];
    zipped[i] = table[rows[i], columns[i]];
    grid[i, all] = table[rows[i][all, newaxis], columns[hl::slice(0, 5)]];
  }
}

// Past the end of a ragged tile the indices are 0, which must not be stored to.
HL_KERNEL(scatters) {
  auto [R, D, N] = hl::dims("R", "D", "N");
  auto x = hl::input("x", hl::f32, {N, D});
  auto rows = hl::input("rows", hl::i32, {N});
  auto y = hl::inout("y", hl::f32, {R, D});
  auto marks = hl::inout("marks", hl::i32, {R});
  for (auto i : hl::tile(N)) {
    y[rows[i], all] += x[i, all];
    hl::store(marks[rows[i]], i.index(), rows[i] % 2 == 0);
  }
}

HL_KERNEL(masks) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::f32, {M, N});
  auto z = hl::inout("z", hl::f32, {M, N});
  auto y = hl::output("y", hl::f32, {2, M, N});
  for (auto [m, n] : hl::tile({M, N})) {
    auto evenRows = (m.index() % 2 == 0)[all, newaxis];
    y[0, m, n] = hl::load(x[m, n], n.index() % 3 == 0, -1);
    y[1, m, n] = hl::load(z[m, n], evenRows, x[m, n]);
    hl::store(z[m, n], 7, x[m, n] > 0);
    hl::store(z[m, n], 8, !evenRows);
  }
}

// A causal convolution over packed sequences, with channels last.
HL_KERNEL(packed_conv) {
  auto [T, D, N] = hl::dims("T", "D", "N");
  auto x = hl::input("x", hl::f32, {T, D});
  auto weight = hl::input("weight", hl::f32, {4, D});
  auto offsets = hl::input("offsets", hl::i32, {N + 1});
  auto y = hl::output("y", hl::f32, {T, D}, hl::zeroed);
  for (auto [s, d] : hl::tile({N, D}, {1, hl::tuned})) {
    auto first = offsets[s.begin()], length = offsets[s.begin() + 1] - first;
    auto in = x.narrow(0, first, length), out = y.narrow(0, first, length);
    for (auto t : hl::tile(length)) {
      auto total = hl::zeros({t, d});
      for (int tap = 0; tap < 4; ++tap)
        total += in[t + (tap - 3), d] * weight[tap, d];
      out[t, d] = total;
    }
  }
}

// Each sequence's state is its initial one plus k^T k.
HL_KERNEL(packed_states) {
  auto [T, N] = hl::dims("T", "N");
  auto k = hl::input("k", hl::bf16, {T, 32});
  auto offsets = hl::input("offsets", hl::i64, {N + 1});
  auto states = hl::inout("states", hl::f32, {N, 32, 32});
  for (auto s : hl::grid(N)) {
    auto keys = k.narrow(0, offsets[s], offsets[s + 1] - offsets[s]);
    auto state = states[s, all, all];
    for (auto t : hl::tile(keys.size(0), 64))
      state = hl::dot(keys[t, all].T(), keys[t, all], state);
    states[s, all, all] = state;
  }
}

HL_KERNEL(narrowed_accesses) {
  auto bounds = hl::input("bounds", hl::i64, {2});
  auto x = hl::inout("x", hl::i32, {4, 20});
  auto y = hl::output("y", hl::i32, {3, 12});
  for (auto one : hl::grid(1)) {
    auto part = x.narrow(1, bounds[0], bounds[1]).narrow(-1, 1, 7);
    auto around = hl::slice(one - 2, 12);
    y[0, all] = part[0, around];
    y[1, all] = part[0, around.index()];
    for (auto i : hl::grid(12))
      y[2, i] = part[0, i - 2];
    part[1, around] = -1;
    part[2, around.index()] = -1;
    hl::atomicMin(part[3, around], -1);
  }
}
