// RUN: tilec compile %s --emit hl --set K=100 \
// RUN:   | FileCheck %s --implicit-check-not=hl.load --implicit-check-not=hl.store
#include <tilec/hl.h>
using hl::all;

HL_KERNEL(accesses) {
  // CHECK: %[[X:.*]] = hl.tensor input "x"
  // CHECK: %[[Y:.*]] = hl.tensor inout "y"
  // CHECK: %[[BLOCK:.*]] = hl.block 0
  auto [N, K] = hl::dims("N", "K");
  auto x = hl::input("x", hl::f32, {N, K});
  auto y = hl::inout("y", hl::f16, {N, K});

  for (auto t : hl::tile(N)) {
    // A moved range keeps its extent, and a store converts. Assigning to `rows` only rebinds it.
    // CHECK-DAG: %[[BEGIN:.*]] = arith.muli %arg0, %[[BLOCK]]
    // CHECK-DAG: %[[MOVED:.*]] = arith.addi %[[BEGIN]], %c3_i64
    // CHECK-DAG: %[[EXTENT:.*]] = arith.minsi %{{.*}}, %[[BLOCK]]
    // CHECK: hl.load %[[X]][%[[MOVED]], %c0_i64{{.*}}] dims [0, 1] extents[%[[EXTENT]], %c100_i64{{.*}}] {number = 0
    // CHECK-SAME: tensor<?x100xf32, #hl.blocks<0>>
    // CHECK: %[[HALVES:.*]] = arith.truncf
    // CHECK: hl.store %[[HALVES]], %[[Y]][%[[BEGIN]], %c0_i64{{.*}}] dims [0, 1] extents[%[[EXTENT]],
    auto rows = x[t + 3, all];
    rows += 1;
    y[t, all] = rows;

    // Loads are numbered in source order, whichever is used first, and an unused one goes.
    // CHECK: hl.load %[[X]][%[[BEGIN]], %c2_i64{{.*}}] dims [0] {{.*}} {number = 2
    // CHECK: hl.load %[[X]][%[[BEGIN]], %c1_i64{{.*}}] dims [0] {{.*}} {number = 1
    // CHECK: hl.store
    auto first = x[t, 1];
    auto unused = x[t, 7];
    auto second = x[t, 2];
    y[t, 0] = second - first;

    // A load happens where it is written, before the store that follows it.
    // CHECK: %[[BEFORE:.*]] = hl.load %[[Y]][%[[BEGIN]], %c4_i64
    // CHECK: hl.store {{.*}}, %[[Y]][%[[BEGIN]], %c4_i64
    // CHECK: %[[OLD:.*]] = hl.load %[[Y]][%[[BEGIN]], %c5_i64
    // CHECK: %[[SUM:.*]] = arith.addf %[[OLD]], %[[BEFORE]]
    // CHECK: hl.store %[[SUM]], %[[Y]][%[[BEGIN]], %c5_i64
    auto before = y[t, 4];
    y[t, 4] = 0;
    y[t, 5] += before;
  }

  // Only the lanes that are valid in both operands reach a reduction.
  // CHECK: hl.load {{.*}} extents[%[[LEFT:.*]]] {
  // CHECK: hl.load {{.*}} extents[%[[RIGHT:.*]]] {
  // CHECK: %[[BOTH:.*]] = arith.minsi %[[LEFT]], %[[RIGHT]]
  // CHECK: hl.reduce max %{{.*}} axis 0 extent %[[BOTH]]
  // CHECK: hl.store
  for (auto [a, b] : hl::tile({N, K}, {8, 8}))
    y[a.id(), b.id()] = hl::amax(x[a, 0] * x[0, b], -1);
}
