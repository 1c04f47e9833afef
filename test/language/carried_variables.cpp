// RUN: tilec compile %s --emit hl | FileCheck %s
#include <tilec/hl.h>

HL_KERNEL(carried_variables) {
  auto [N] = hl::dims("N");
  auto x = hl::inout("x", hl::f32, {N});
  // CHECK: %[[SCALE:.*]] = hl.scalar "scale"
  auto scale = hl::scalar("scale", hl::f32);

  // What a loop only reads is not carried. What an inner loop assigns passes through both.
  // CHECK: %[[TOTAL:.*]] = hl.loop[%{{.*}}] carrying(%[[SCALE]] : f32)
  // CHECK-NEXT: ^bb0(%{{.*}}: i64, %[[OUTER:.*]]: f32):
  // CHECK: %[[PART:.*]] = hl.loop[%{{.*}}] carrying(%[[OUTER]] : f32)
  // CHECK-NEXT: ^bb0(%{{.*}}: i64, %[[INNER:.*]]: f32):
  // CHECK: %[[NEXT:.*]] = arith.mulf %[[INNER]], %[[SCALE]]
  // CHECK: hl.yield %[[NEXT]] :
  // CHECK: hl.yield %[[PART]] :
  // CHECK: hl.splat %[[TOTAL]]
  for (auto i : hl::grid(N)) {
    auto total = scale;
    for ([[maybe_unused]] auto j : hl::grid(N))
      for ([[maybe_unused]] auto k : hl::grid(N))
        total *= scale;
    x[i] = total;
  }

  // A read sees the last iteration's value, even if the assignment comes later in the body.
  // CHECK: carrying(%{{.*}}, %{{.*}} : i64, i64)
  // CHECK-NEXT: ^bb0(%{{[a-z0-9]+}}: i64, %[[A:.*]]: i64, %[[B:.*]]: i64):
  // CHECK-NEXT: %[[SUM:.*]] = arith.addi %[[A]], %[[B]]
  // CHECK-NEXT: hl.yield %[[B]], %[[SUM]] :
  for (auto i : hl::grid(N)) {
    hl::Value a = 0, b = 1;
    for ([[maybe_unused]] auto j : hl::grid(i)) {
      auto sum = a + b;
      a = b;
      b = sum;
    }
    x[i] = a;
  }

  // A literal takes the variable's type and shape.
  // CHECK: %[[TWO:.*]] = arith.constant 2.0{{0*}}e+00 : f16
  // CHECK: %[[TWOS:.*]] = hl.splat %[[TWO]] : tensor<4xf16>
  // CHECK: hl.yield %[[TWOS]]
  for (auto i : hl::grid(N)) {
    auto halves = hl::zeros({4}, hl::f16);
    for ([[maybe_unused]] auto j : hl::grid(i))
      halves = 2;
    x[i] = hl::amax(halves, 0);
  }

  // In a ragged last tile, the lanes that the load lacks keep what earlier iterations left in them.
  // CHECK: ^bb0(%{{.*}}: i64, %[[OLD:.*]]: tensor<8xf32>):
  // CHECK: %[[TILE:.*]] = hl.load {{.*}} extents[%[[EXTENT:.*]]] {
  // CHECK: %[[NEW:.*]] = arith.mulf %[[OLD]], %[[TILE]]
  // CHECK: %[[KEPT:.*]] = hl.mask %[[NEW]], %[[OLD]] extents[%[[EXTENT]]]
  // CHECK: hl.yield %[[KEPT]]
  for (auto i : hl::grid(1)) {
    auto product = hl::full({8}, 1, hl::f32);
    for (auto t : hl::tile(N, 8))
      product *= x[t];
    x[hl::slice(i, 8)] = product;
  }
}
