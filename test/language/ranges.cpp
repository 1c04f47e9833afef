// With fixed sizes, what a range gives folds to numbers that can be worked out by hand.
// RUN: tilec compile %s --emit hl | tile-opt --hl-bind-config --canonicalize --hlgpu-lower-loops \
// RUN:   --canonicalize | FileCheck %s --implicit-check-not=hl.store
#include <tilec/hl.h>

HL_KERNEL(ranges) {
  auto y = hl::output("y", hl::i64, {100});
  for (auto i : hl::grid(1)) {
    // One tile, whose end is clipped to the span's, and which is numbered from the span's start.
    // CHECK: hl.store {{.*}}[%c10_i64] dims [0] extents[%c5_i64] : tensor<8xi64>
    // CHECK: hl.store {{.*}}[%c15_i64] dims []
    // CHECK: hl.store {{.*}}[%c0_i64] dims []
    // CHECK: hl.store {{.*}}[%c7_i64] dims [0] extents[%c5_i64]
    for (auto t : hl::tile(hl::span(10, 15), 8)) {
      y[t] = t.index();
      y[t.end()] = i;
      y[t.id()] = i;
      y[t - 3] = i;
    }

    // A slice is bounded by the tensor alone.
    // CHECK: hl.store {{.*}}[%c98_i64] dims [0] extents[%c6_i64] : tensor<6xi64>
    y[hl::slice(98, 6)] = i;

    // A span that runs backwards is empty.
    for (auto t : hl::tile(hl::span(15, 10), 8))
      y[t] = i;
  }
}
