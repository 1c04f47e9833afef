// The running sums of a long vector, in one pass over it. Each tile tells the later ones its total.
// Tiles form groups, so that a tile adds up only the earlier totals of its own group, and one sum
// of all that lies before the group. Those sums have a fixed order, and so fixed bits.
#include <tilec/hl.h>
using hl::all;

// A total travels in the low half of its own signal, and bit 32 says that it has come.
static hl::Value message(const hl::Value &total) {
  return hl::bitcast(total, hl::u32).to(hl::i64) + (int64_t{1} << 32);
}

HL_KERNEL(long_scan) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto y = hl::output("y", hl::f32, {N});
  const int64_t block = hl::option("block", 8192), size = hl::option("group", 255);
  // Entry 0 of a group is for the sum before it, and the others are for its tiles.
  auto totals = hl::scratch("totals", hl::i64, {hl::cdiv(N, block * size), size + 1}, hl::zeroed);

  for (auto i : hl::tile(N, block)) {
    auto group = i.id() / size, place = i.id() % size + 1;
    auto own = x[i], total = hl::sum(own);
    hl::signal(totals[group, place], message(total));
    auto sums = hl::cumsum(own, 0);

    auto entry = hl::arange(size + 1);
    auto earlier = hl::wait(totals[group, all], 1, entry < place && (entry > 0 || group > 0));
    auto before = hl::sum(hl::bitcast(earlier.to(hl::i32), hl::f32));
    hl::signal(totals[group + 1, 0], message(before + total), place == size);
    y[i] = before + sums;
  }
}
