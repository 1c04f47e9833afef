// RUN: tile-opt %s --hlgpu-expand-cluster-reductions | FileCheck %s

hl.kernel @reduce version 1 target <"sm_90a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c2 = arith.constant 2 : i64
  %c64 = arith.constant 64 : i64
  %y = hl.tensor output "y" [%c64] : <f32, 1>
  %partial, %isFirst = builtin.unrealized_conversion_cast to tensor<64xf32>, i1
  hlgpu.launch "reduce" grid(%c2, %c2, %c2) warps 4 attributes {cluster = 2} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK:      hlgpu.write %{{.*}}, %[[SUMS:[0-9]+]]
      // CHECK-NEXT: hlgpu.cluster_barrier %[[SUMS]] :
      // CHECK-NEXT: %[[FIRST:.*]] = hlgpu.read %[[SUMS]] of 0
      // CHECK-NEXT: %[[SECOND:.*]] = hlgpu.read %[[SUMS]] of 1
      // CHECK-NEXT: arith.addf %[[FIRST]], %[[SECOND]]
      %total = hlgpu.cluster_reduce sum %partial : tensor<64xf32>

      // Only the CTAs that need a result read it.
      // CHECK:      hlgpu.cluster_barrier %[[PEAKS:[0-9]+]] :
      // CHECK-NEXT: scf.if
      // CHECK-NEXT:   hlgpu.read %[[PEAKS]] of 0
      // CHECK:        arith.maximumf
      %peak = hlgpu.cluster_reduce max %total : tensor<64xf32>
      scf.if %isFirst {
        hl.store %peak, %y[%c0] dims [0] extents [%c64] : tensor<64xf32> -> <f32, 1>
      }
      // CHECK: hlgpu.cluster_barrier %[[SUMS]], %[[PEAKS]] {relaxed}
    }
  }
}
