// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s

!tile = tensor<128xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>
!integers = tensor<128xi32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>

// CHECK-LABEL: llvm.func @once_for_each_register
hl.kernel @once_for_each_register version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "once_for_each_register" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      // CHECK-COUNT-4: arith.mulf {{.*}} : f32
      // CHECK-NOT: arith.mulf
      %square = arith.mulf %tile, %tile : !tile
      // CHECK-COUNT-4: llvm.fptosi.sat
      %whole = arith.fptosi %square : !tile to !integers
    }
  }
}

// A divisor of 0 or -1 never reaches LLVM, for which either may be undefined.
// CHECK-LABEL: llvm.func @division
hl.kernel @division version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %divisor = hl.scalar "divisor" : i64
  hlgpu.launch "division" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: arith.cmpi eq, %[[DIVISOR:arg[0-9]]], %c-1_i64
      // CHECK: arith.cmpi eq, %[[DIVISOR]], %c0_i64
      // CHECK: %[[SAFE:.*]] = arith.select %{{.*}}, %c1_i64{{.*}}, %[[DIVISOR]]
      // CHECK: arith.divsi %{{.*}}, %[[SAFE]]
      %quotient = arith.divsi %i, %divisor : i64
    }
  }
}

// CHECK-LABEL: llvm.func @mask
hl.kernel @mask version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %other = hl.scalar "other" : f32
  hlgpu.launch "mask" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      %rest = hl.splat %other : !tile
      // CHECK-COUNT-4: arith.select {{.*}} : f32
      // CHECK-NOT: arith.select
      %short = hl.mask %tile, %rest extents [%n] : !tile
      %whole = hl.mask %tile, %rest extents [%c128] : !tile
    }
  }
}
