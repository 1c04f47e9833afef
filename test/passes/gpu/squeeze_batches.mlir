// RUN: tile-opt %s --hlgpu-squeeze-batches | FileCheck %s

// CHECK-LABEL: @a_batch_of_one
// CHECK-NOT: tensor<1x64x64
hl.kernel @a_batch_of_one version 1 target <"sm_90a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %a = hl.tensor input "a" [%c64, %c64, %c64] : <f16, 3>
  %c = hl.tensor output "c" [%c64, %c64, %c64] : <f32, 3>
  hlgpu.launch "k" grid(%c64, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : tensor<1x64x64xf32>
      %total = scf.for %step = %c0 to %c64 step %c1 iter_args(%acc = %zeros)
          -> tensor<1x64x64xf32> : i64 {
        %x = hl.load %a[%i, %c0, %c0] dims [0, 1, 2] extents [%c1, %c64, %c64]
            : <f16, 3> -> tensor<1x64x64xf16>
        // CHECK: hl.transpose %{{.*}} [1, 0]
        // CHECK-NEXT: hl.dot {{.*}} -> tensor<64x64xf32>
        %y = hl.transpose %x [0, 2, 1] : tensor<1x64x64xf16> -> tensor<1x64x64xf16>
        %sum = hl.dot %x, %y, %acc extent %c64
            : tensor<1x64x64xf16>, tensor<1x64x64xf16> -> tensor<1x64x64xf32>
        scf.yield %sum : tensor<1x64x64xf32>
      }
      // CHECK: hl.reduce max %{{.*}} axis 1 {{.*}} : tensor<64x64xf32> -> tensor<64xf32>
      %most = hl.reduce max %total axis 2 extent %c64 : tensor<1x64x64xf32> -> tensor<1x64xf32>
      hl.store %most, %c[%i, %c0, %c0] dims [0, 1] extents [%c1, %c64] : tensor<1x64xf32> -> <f32, 3>
      // This extent may be 0, so its axis stays.
      // CHECK: hl.store {{.*}} dims [0, 1, 2] {{.*}} : tensor<1x64x64xf32>
      hl.store %total, %c[%i, %c0, %c0] dims [0, 1, 2] extents [%i, %c64, %c64]
          : tensor<1x64x64xf32> -> <f32, 3>
    }
  }
}
