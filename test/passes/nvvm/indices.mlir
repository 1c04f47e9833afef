// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s

#layout = #hlgpu.layout<lanes = [2, 4, 8, 16, 32]>
!indices = tensor<256xi64, #layout>

// A thread has the elements 0, 1, 64, 65 and so on from its first.
// CHECK-LABEL: llvm.func @rebased
hl.kernel @rebased version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %any = hl.scalar "any" : i64
  %c1 = arith.constant 1 : i64
  %c256 = arith.constant 256 : i64
  hlgpu.launch "rebased" grid(%c1, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %indices = hl.index %n, %c256 : !indices
      %limit = hl.splat %any : !indices
      // CHECK: arith.minsi {{.*}}, %c194_i64
      // CHECK: %[[BOUND:.*]] = arith.trunci {{.*}} : i64 to i32
      // CHECK: arith.cmpi sgt, %[[BOUND]], %c0_i32
      // CHECK: arith.cmpi sgt, %[[BOUND]], %c1_i32
      // CHECK: arith.cmpi sgt, %[[BOUND]], %c64_i32
      // CHECK: arith.cmpi sgt, %[[BOUND]], %c193_i32
      %below = arith.cmpi slt, %indices, %limit : !indices
      // These indices may wrap within the tile.
      // CHECK-COUNT-8: arith.cmpi sle, {{.*}} : i64
      %wrapping = hl.index %any, %c256 : !indices
      %other = arith.cmpi sle, %wrapping, %indices : !indices
    }
  }
}

// CHECK-LABEL: llvm.func @division
hl.kernel @division version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %small = hl.size "M" {required_most = 1000}
  %c1 = arith.constant 1 : i64
  %c7 = arith.constant 7 : i64
  %c256 = arith.constant 256 : i64
  hlgpu.launch "division" grid(%c1, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %seven = hl.splat %c7 : !indices
      // CHECK-COUNT-8: arith.divsi {{.*}} : i32
      %near = hl.index %small, %c256 : !indices
      %0 = arith.divsi %near, %seven : !indices
      // CHECK-COUNT-8: arith.divsi {{.*}} : i64
      %far = hl.index %n, %c256 : !indices
      %1 = arith.divsi %far, %seven : !indices
    }
  }
}
