// A gather: a tile of integers as a subscript.
#include <tilec/hl.h>

HL_KERNEL(embedding) {
  auto [T, V, D] = hl::dims("T", "V", "D");
  auto dtype = hl::option("dtype", hl::bf16);
  auto ids = hl::input("ids", hl::i64, {T});
  auto table = hl::input("table", dtype, {V, D});
  auto y = hl::output("y", dtype, {T, D});
  // What `tilec check`, `bench` and `tune` should draw. It changes no code.
  hl::sample(ids, hl::uniform(0, V));

  // Beside a range, an index tile gives every pair. An id outside the table gives a row of zeros.
  for (auto [t, d] : hl::tile({T, D}))
    y[t, d] = table[ids[t], d];
}
