// ptxas would fuse these two minimums and lose a negation, so they must not reach it as such.
// RUN: tilec compile %s --set N=128 --arch sm_90a --emit ptx | \
// RUN:   FileCheck %s --implicit-check-not=min.s32
// CHECK-COUNT-2: setp.lt.s32 first
#include <tilec/hl.h>

HL_KERNEL(least_negated) {
  auto [N] = hl::dims("N");
  auto x = hl::input("x", hl::i32, {3, N});
  auto y = hl::output("y", hl::i32, {N});
  for (auto i : hl::tile(N))
    y[i] = hl::minimum(hl::minimum(-x[0, i], -x[1, i]), -x[2, i]);
}
