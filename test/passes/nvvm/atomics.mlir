// RUN: tile-opt %s --hlgpu-convert-to-nvvm | FileCheck %s

!one = tensor<1xi32, #hlgpu.layout<lanes = [0, 0, 0, 0, 0]>>

// The first release follows only a load of an input, so it has nothing to order.
// CHECK: red.global.add.u32
// CHECK: red.release.gpu.global.add.u32
hl.kernel @signals version 1 target <"sm_90a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <i32, 1>
  %flags = hl.tensor inout "flags" [%n] : <i32, 1>
  hlgpu.launch "signals" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %amount = hl.load %x[%i] dims [0] extents [%c1] : <i32, 1> -> !one
      %0 = hl.atomic add %amount, %flags[%i] dims [0] extents [%c1] indexed [] {releases}
          : !one -> <i32, 1>
      %1 = hl.atomic add %amount, %flags[%j] dims [0] extents [%c1] indexed [] {releases}
          : !one -> <i32, 1>
    }
  }
}
