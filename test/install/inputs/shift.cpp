#include "amount.h"
#include <tilec/hl.h>

HL_KERNEL(shift) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::f32, {N});
  auto factor = hl::scalar("factor", hl::f32);
  auto y = hl::output("y", hl::f32, {N});
  for (auto n : hl::tile(N))
    y[n] = x[n] * factor + amount;
}
