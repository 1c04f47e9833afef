// Sorts each row, and says where its elements came from. Asking for both costs one sort.
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(sort) {
  auto [M, N] = hl::dims("M", "N");
  auto dtype = hl::option("dtype", hl::f32);
  auto descending = hl::option("descending", false);
  auto x = hl::input("x", dtype, {M, N});
  auto values = hl::output("values", dtype, {M, N});
  auto indices = hl::output("indices", hl::i64, {M, N});

  for (auto m : hl::tile(M)) {
    auto rows = x[m, all];
    values[m, all] = hl::sort(rows, -1, descending);
    indices[m, all] = hl::argsort(rows, -1, descending);
  }
}
