// Adds packed rows of differing lengths to the starts of a matrix's rows.
#include <tilec/hl.h>
using hl::all, hl::newaxis;

HL_KERNEL(jagged_dense_add) {
  auto [M, N, T] = hl::dims("M", "N", "T");
  auto packed = hl::input("packed", hl::f32, {T});
  auto offsets = hl::input("offsets", hl::i64, {M + 1});
  auto dense = hl::input("dense", hl::f32, {M, N});
  auto sums = hl::output("sums", hl::f32, {M, N});
  hl::sample(offsets, hl::offsets(0, T));

  for (auto m : hl::tile(M)) {
    auto first = offsets[m], last = offsets[m + 1];
    auto longest = hl::minimum(hl::amax(last - first), N);
    for (auto n : hl::tile(longest)) {
      auto places = first[all, newaxis] + n.index();
      sums[m, n] = dense[m, n] + hl::load(packed[places], places < last[all, newaxis]);
    }
    for (auto n : hl::tile(hl::span(longest, N)))
      sums[m, n] = dense[m, n];
  }
}
