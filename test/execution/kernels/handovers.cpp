// Tiles that read what others have stored. The option `flaw` leaves out a part of what orders that.
#include <tilec/hl.h>
using hl::all;

namespace {
enum Flaw { None, NoRelease, NoAcquire, TooLate };
} // namespace

// The tile that arrives last adds up the parts, which are stored or else summed by atomics.
HL_KERNEL(last_arrival) {
  auto [M, N, K, Splits] = hl::dims("M", "N", "K", "Splits");
  auto a = hl::input("a", hl::bf16, {M, Splits, K}), b = hl::input("b", hl::bf16, {Splits, K, N});
  auto c = hl::output("c", hl::f32, {M, N});
  auto parts = hl::scratch("parts", hl::f32, {Splits, M, N}, hl::zeroed);
  auto arrivals = hl::scratch("arrivals", hl::i32, {hl::cdiv(M, 64)}, hl::zeroed);
  const int64_t flaw = hl::option("flaw", 0);
  const bool adds = hl::option("adds", false);
  const hl::Order order = flaw == NoRelease   ? hl::acquire
                          : flaw == NoAcquire ? hl::release
                                              : hl::acqRel;
  for (auto [m, s] : hl::tile({M, Splits}, {64, hl::each})) {
    auto acc = hl::zeros({m, N});
    for (auto k : hl::tile(K, 32))
      acc = hl::dot(a[m, s, k], b[s, k, all], acc);
    if (adds)
      hl::atomicAdd(parts[0, m, all], acc);
    else
      parts[s, m, all] = acc;
    hl::when(hl::atomicAdd(arrivals[m.id()], 1, order) == Splits - 1, [&] {
      auto total = hl::zeros({m, N});
      for (auto part : hl::grid(Splits))
        total += parts[part, m, all];
      c[m, all] = total;
    });
  }
}

// A wavefront: each tile needs the one above it and the one to its left. The loads inside the loop
// must not be prefetched past their waits.
HL_KERNEL(wavefront) {
  auto [M, N] = hl::dims("M", "N");
  auto x = hl::input("x", hl::i32, {M, N, 512});
  auto y = hl::output("y", hl::i32, {M, N, 512});
  auto tickets = hl::scratch("tickets", hl::i32, {M, N}, hl::zeroed);
  const int64_t flaw = hl::option("flaw", 0);
  for (auto [m, n] : hl::grid({M, N})) {
    auto total = x[m, n, all];
    for (auto side : hl::grid(2)) {
      auto row = m - side, column = flaw == TooLate ? n + 1 - side : n - 1 + side;
      if (flaw != NoAcquire)
        hl::wait(tickets[row, column]);
      total += y[row, column, all];
    }
    y[m, n, all] = total;
    if (flaw == NoRelease)
      hl::atomicAdd(tickets[m, n], 1);
    else
      hl::signal(tickets[m, n]);
  }
}

// A lock around plain loads and stores, which any tile may take first.
HL_KERNEL(locked) {
  auto [M] = hl::dims("M");
  auto x = hl::input("x", hl::i32, {M, 300});
  auto sums = hl::output("sums", hl::i32, {300}, hl::zeroed);
  auto lock = hl::scratch("lock", hl::i32, {}, hl::zeroed);
  for (auto m : hl::grid(M)) {
    hl::Value isHeld = true;
    hl::whileLoop([&] { return isHeld; },
                  [&] { isHeld = hl::atomicCas(lock[], 0, 1, hl::acquire) != 0; });
    sums[all] += x[m, all];
    hl::atomicXchg(lock[], 0, hl::release);
  }
}
