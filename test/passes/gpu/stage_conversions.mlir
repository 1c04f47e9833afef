// RUN: tile-opt %s --hlgpu-stage-conversions | FileCheck %s --implicit-check-not=hlgpu.write

!rows = tensor<64xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32]>>
!reversed = tensor<64xf32, #hlgpu.layout<lanes = [16, 8, 4, 2, 1], warps = [32]>>
!columns = tensor<64xf32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [1]>>
!copies = tensor<64xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [0]>>

// The tile is written once, outside the loop, for both readers.
// CHECK-LABEL: @between_warps
hl.kernel @between_warps version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "between_warps" grid(%n, %c1, %c1) warps 2 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 2 {
      // CHECK: %[[TILE:.*]] = hl.splat
      // CHECK-NEXT: %[[BUFFER:.*]] = hlgpu.alloc slots 1 : <tensor<64xf32>>
      // CHECK-NEXT: hlgpu.write %[[TILE]], %[[BUFFER]]
      // CHECK: scf.for
      // CHECK-COUNT-2: hlgpu.read %[[BUFFER]]
      // CHECK-NOT: hlgpu.convert
      %tile = hl.splat %zero : !rows
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %0 = hlgpu.convert %tile : !rows -> !columns
        %1 = hlgpu.convert %tile : !rows -> !copies
      }
    }
  }
}

// CHECK-LABEL: @within_warps
hl.kernel @within_warps version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "within_warps" grid(%n, %c1, %c1) warps 2 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 2 {
      %tile = hl.splat %zero : !rows
      // CHECK: hlgpu.convert
      %0 = hlgpu.convert %tile : !rows -> !reversed
    }
  }
}

// CHECK-LABEL: @within_threads
hl.kernel @within_threads version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "within_threads" grid(%n, %c1, %c1) warps 2 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 2 {
      %tile = hl.splat %zero : !copies
      // CHECK: hlgpu.convert
      %0 = hlgpu.convert %tile : !copies -> !rows
    }
  }
}
