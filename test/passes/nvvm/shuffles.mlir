// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=nvvm.shfl

!tile = tensor<4x32xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>
!reversed = tensor<4x32xf32, #hlgpu.layout<lanes = [64, 32, 16, 8, 4]>>
!copies = tensor<4x32xf32, #hlgpu.layout<lanes = [4, 8, 16, 0, 0]>>
!sums = tensor<4x1xf32, #hlgpu.layout<lanes = [0, 0, 0, 1, 2]>>
!wide = tensor<32xi64, #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>>
!least = tensor<1xi64, #hlgpu.layout<lanes = [0, 0, 0, 0, 0]>>

// Eight lanes share a row.
// CHECK-LABEL: llvm.func @row_sums
hl.kernel @row_sums version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "row_sums" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      // CHECK-COUNT-3: nvvm.shfl.sync bfly
      %sums = hlgpu.warp_reduce sum %tile axis 1 : !tile -> !sums
    }
  }
}

// CHECK-LABEL: llvm.func @two_words
hl.kernel @two_words version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "two_words" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.index %i, %n : !wide
      // CHECK-COUNT-10: nvvm.shfl.sync bfly
      // CHECK: arith.minsi
      %least = hlgpu.warp_reduce min %tile axis 0 : !wide -> !least
    }
  }
}

// CHECK-LABEL: llvm.func @between_lanes
hl.kernel @between_lanes version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "between_lanes" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      // CHECK-COUNT-4: nvvm.shfl.sync idx
      %moved = hlgpu.convert %tile : !tile -> !reversed
    }
  }
}

// CHECK-LABEL: llvm.func @within_a_lane
hl.kernel @within_a_lane version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "within_a_lane" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !copies
      %moved = hlgpu.convert %tile : !copies -> !tile
    }
  }
}

// From an MMA's result to a right operand.
!result = tensor<16x8xf16, #hlgpu.layout<lanes = [2, 4, 8, 16, 32]>>
!operand = tensor<16x8xf16, #hlgpu.layout<lanes = [16, 32, 1, 2, 4]>>
// CHECK-LABEL: llvm.func @matrices
hl.kernel @matrices version 1 target <"sm_100a"> stage synchronized {
  %c1 = arith.constant 1 : i64
  %value = hl.scalar "value" : f16
  hlgpu.launch "matrices" grid(%c1, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %value : !result
      // CHECK-COUNT-2: movmatrix.sync.aligned.m8n8.trans.b16
      %moved = hlgpu.convert %tile : !result -> !operand
    }
  }
}
