// RUN: tile-opt %s --hlgpu-lower-loops --verify-diagnostics --canonicalize --cse | FileCheck %s

!row = tensor<64xf32>

// The loop's load does not depend on the first axis, so a cluster lies along that. Its five tiles
// take three clusters, and the last CTA repeats the last tile without storing it.
// CHECK-LABEL: @ragged
// CHECK:     hlgpu.launch "ragged_0" grid(%c42_i64, %c1_i64, %c1_i64) warps 4 attributes {cluster = 2
// CHECK:     %[[RANK:.*]] = hlgpu.cluster_rank
// CHECK:     %[[PLACE:.*]] = arith.addi %{{.*}}, %[[RANK]]
// CHECK-DAG: %[[IS_REAL:.*]] = arith.cmpi slt, %[[PLACE]], %c5_i64
// CHECK-DAG: %[[I:.*]] = arith.minui %[[PLACE]], %c4_i64
// CHECK:     scf.if %[[IS_REAL]] {
// CHECK-NEXT:  hl.store %{{.*}}[%[[I]],
hl.kernel @ragged version 1 target <"sm_90a"> stage bound {
  %c0 = arith.constant 0 : i64
  %c5 = arith.constant 5 : i64
  %c7 = arith.constant 7 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%c7, %c7, %c64] {aligned_base} : <f32, 3>
  %y = hl.tensor output "y" [%c5, %c7, %c64] {aligned_base} : <f32, 3>
  hl.loop [%c5, %c7] attributes {hl.launch = #hl.launch_config<warps = 4, order = [1, 0], ctas = 2>} {
  ^bb0(%i: i64, %j: i64):
    hl.loop [%c7] {
    ^bb0(%k: i64):
      %row = hl.load %x[%j, %k, %c0] dims [2] extents [%c64] : <f32, 3> -> !row
      hl.store %row, %y[%i, %j, %c0] dims [2] extents [%c64] : !row -> <f32, 3>
    }
  }
}

// A CTA that repeated a tile would race with the one that owns it.
// CHECK-LABEL: @in_place
// CHECK-NOT: cluster
hl.kernel @in_place version 1 target <"sm_90a"> stage bound {
  %c0 = arith.constant 0 : i64
  %c5 = arith.constant 5 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%c5, %c64] {aligned_base} : <f32, 2>
  %y = hl.tensor inout "y" [%c5, %c64] {aligned_base} : <f32, 2>
  // expected-remark @+1 {{num_ctas is 1, not 2: the launch reads a tensor that it writes}}
  hl.loop [%c5] attributes {hl.launch = #hl.launch_config<warps = 4, ctas = 2>} {
  ^bb0(%i: i64):
    hl.loop [%c5] {
    ^bb0(%k: i64):
      %row = hl.load %x[%k, %c0] dims [1] extents [%c64] : <f32, 2> -> !row
      %old = hl.load %y[%i, %c0] dims [1] extents [%c64] : <f32, 2> -> !row
      %new = arith.addf %old, %row : !row
      hl.store %new, %y[%i, %c0] dims [1] extents [%c64] : !row -> <f32, 2>
    }
  }
}

// With no dot to share loads for, the cluster divides the sum. Its initial value counts once.
// CHECK-LABEL: @divided
// CHECK:      %[[RANK:.*]] = hlgpu.cluster_rank
// CHECK:      %[[START:.*]] = hl.load
// CHECK:      %[[PARTIAL:.*]] = scf.for %{{.*}} = %c0_i64 to %c3_i64
// CHECK:      %[[TOTAL:.*]] = hlgpu.cluster_reduce sum %[[PARTIAL]]
// CHECK-NEXT: arith.addf %[[START]], %[[TOTAL]]
// CHECK-NEXT: scf.if
// CHECK-NEXT:   hl.store
hl.kernel @divided version 1 target <"sm_90a"> stage bound {
  %c0 = arith.constant 0 : i64
  %c6 = arith.constant 6 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%c6, %c64] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c6, %c64] {aligned_base} : <f32, 2>
  hl.loop [%c6] attributes {hl.launch = #hl.launch_config<warps = 4, ctas = 2>} {
  ^bb0(%i: i64):
    %start = hl.load %x[%i, %c0] dims [1] extents [%c64] : <f32, 2> -> !row
    %total = hl.loop [%c6] carrying(%start : !row) {
    ^bb0(%k: i64, %sum: !row):
      %row = hl.load %x[%k, %c0] dims [1] extents [%c64] : <f32, 2> -> !row
      %next = arith.addf %sum, %row : !row
      hl.yield %next : !row
    }
    hl.store %total, %y[%i, %c0] dims [1] extents [%c64] : !row -> <f32, 2>
  }
}
