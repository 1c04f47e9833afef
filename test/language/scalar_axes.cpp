// An axis with hl::each is one with a block of 1, so both settings give the same loops and configs.
// RUN: tilec compile %s --emit hl --set each=true | tile-opt | grep -v options > %t.each
// RUN: tilec compile %s --emit hl --set each=false | tile-opt | grep -v options | diff %t.each -
// RUN: FileCheck %s < %t.each
// CHECK: hl.store {{.*}} dims [1, 4]
#include <tilec/hl.h>

HL_KERNEL(scalar_axes) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N, N, N, N, N});
  if (hl::option("each", true)) {
    for (auto [a, m, b, c, n] :
         hl::tile({N, N, N, N, N}, {hl::each, 8, hl::each, hl::each, hl::tuned})) {
      static_assert(std::is_same_v<decltype(a), hl::Value>);
      static_assert(std::is_same_v<decltype(m), hl::Range>);
      x[a, m, b, c, n] += a * b;
    }
  } else {
    for (auto [a, m, b, c, n] : hl::tile({N, N, N, N, N}, {1, 8, 1, 1, hl::tuned}))
      x[a.begin(), m, b.begin(), c.begin(), n] += a.begin() * b.begin();
  }
}
