// RUN: tile-opt %s --hlgpu-expand-tile-ops --allow-unregistered-dialect | FileCheck %s

// Each thread holds 16 elements, and a warp has runs of 128. Those are scanned first, and only
// their totals, which are their last elements, go through shared memory.
// CHECK:      hl.reshape %{{.*}} : tensor<2048xf32> -> tensor<16x128xf32>
// CHECK:      hl.reduce sum %{{.*}} axis 1 extent %c128
// CHECK:      hlgpu.write %{{.*}} : tensor<8x2xf32>
// CHECK-NOT:  hlgpu.write
// CHECK:      hl.broadcast %{{.*}} : tensor<16x1xf32> -> tensor<16x128xf32>
// CHECK:      "use"
hl.kernel @long version 1 target <"sm_90a"> stage padded {
  %c1 = arith.constant 1 : i64
  %c2048 = arith.constant 2048 : i64
  %x = hl.tensor input "x" [%c2048] {aligned_base} : <f32, 1>
  hlgpu.launch "long" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.load %x[%i] dims [0] extents [%c2048] : <f32, 1> -> tensor<2048xf32>
      %sums = hl.scan %tile axis 0 extent %c2048 : tensor<2048xf32> -> tensor<2048xf32> {
      ^bb0(%a: f32, %b: f32):
        %sum = arith.addf %a, %b : f32
        hl.yield %sum : f32
      }
      "use"(%sums) : (tensor<2048xf32>) -> ()
    }
  }
}
