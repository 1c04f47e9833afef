// ptxas would take many minutes over these.
// RUN: %rejected tilec compile %s --emit ptx --config '{"num_warps": 8}' --set loads=true | FileCheck %s --check-prefix=LOADS
// RUN: %rejected tilec compile %s --emit ptx --config '{"num_warps": 8}' | FileCheck %s
#include <tilec/hl.h>

HL_KERNEL(unrolled) {
  auto x = hl::inout("x", hl::f32, {3000, 4099});
  const bool loads = hl::option("loads", false);
  for (auto n : hl::tile(4099, 4096)) {
    auto total = x[0, n];
    for (int i = 0; i < 3000; ++i)
      // LOADS: :[[@LINE+2]]: error: by this line, each thread's code has more than 6144 accesses to global memory: a C++ loop is unrolled
      // CHECK: :[[@LINE+1]]: error: by this line, each thread's code has more than 300000 operations
      total += loads ? x[i, n] : total.to(hl::i32) / (i + 2) % 7 * i;
    x[0, n] = total;
  }
}
