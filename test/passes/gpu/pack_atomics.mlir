// RUN: tile-opt %s --hlgpu-pack-atomics | FileCheck %s --check-prefixes=CHECK,NEW
// RUN: sed s/sm_90a/sm_89/ %s | tile-opt --hlgpu-pack-atomics | FileCheck %s --implicit-check-not=packed

hl.kernel @k version 1 target <"sm_90a"> stage selected {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<64xf32>
      // CHECK: hl.atomic add
      // NEW-SAME: {packed}
      %a = hl.atomic add %tile, %x[%i] dims [0] extents [%n] indexed [] : tensor<64xf32> -> <f32, 1>
      // CHECK: hl.atomic max
      // CHECK-NOT: packed
      %b = hl.atomic max %tile, %x[%i] dims [0] extents [%n] indexed [] : tensor<64xf32> -> <f32, 1>
    }
  }
}
