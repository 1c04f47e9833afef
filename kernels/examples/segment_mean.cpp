// Loop bounds that come from data, and a run-time condition: the mean of the table's rows that each
// segment of `ids` names.
#include <tilec/hl.h>

HL_KERNEL(segment_mean) {
  auto [Rows, D, Ids, Segments] = hl::dims("Rows", "D", "Ids", "Segments");
  auto table = hl::input("table", hl::f32, {Rows, D});
  auto ids = hl::input("ids", hl::i32, {Ids});
  auto offsets = hl::input("offsets", hl::i32, {Segments + 1});
  auto mean = hl::output("mean", hl::f32, {Segments, D});
  hl::sample(ids, hl::uniform(0, Rows));
  hl::sample(offsets, hl::offsets(0, Ids));

  // With hl::each, an axis gives a scalar index rather than a range.
  for (auto [s, d] : hl::tile({Segments, D}, {hl::each, hl::tuned})) {
    auto first = offsets[s], last = offsets[s + 1];
    auto total = hl::zeros({d});
    for (auto i : hl::tile(hl::span(first, last)))
      total += hl::sum(table[ids[i], d], 0);
    // A C++ `if` cannot see a loaded value.
    hl::when(last > first, [&] { total /= last - first; });
    mean[s, d] = total;
  }
}
