// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=nvvm.mma.sync --implicit-check-not=llvm.intr.fma

!acc = tensor<16x8xf32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32]>>
!lhs_bf16 = tensor<16x128xbf16, #hlgpu.layout<lanes = [2, 4, 128, 256, 512]>>
!rhs_bf16 = tensor<128x8xbf16, #hlgpu.layout<lanes = [16, 32, 1, 2, 4]>>
!lhs_tf32 = tensor<16x16xf32, #hlgpu.layout<lanes = [1, 2, 16, 32, 64]>>
!rhs_tf32 = tensor<16x8xf32, #hlgpu.layout<lanes = [8, 16, 1, 2, 4]>>
!lhs_fma = tensor<16x4xf32, #hlgpu.layout<lanes = [0, 0, 4, 8, 16]>>
!rhs_fma = tensor<4x8xf32, #hlgpu.layout<lanes = [2, 4, 0, 0, 0]>>

// A depth of 100 is 7 steps of 16, not 8.
// CHECK-LABEL: llvm.func @true_depth
hl.kernel @true_depth version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %value = hl.scalar "value" : bf16
  hlgpu.launch "true_depth" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %lhs = hl.splat %value : !lhs_bf16
      %rhs = hl.splat %value : !rhs_bf16
      %acc = hl.splat %zero : !acc
      // CHECK-COUNT-7: nvvm.mma.sync {{.*}}mma_type<bf16>{{.*}}<m = 16, n = 8, k = 16>
      %sum = hlgpu.mma sync [%lhs], [%rhs], %acc depth 100 : [!lhs_bf16], [!rhs_bf16] -> !acc
    }
  }
}

// CHECK-LABEL: llvm.func @tf32
hl.kernel @tf32 version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %value = hl.scalar "value" : f32
  hlgpu.launch "tf32" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %lhs = hl.splat %value : !lhs_tf32
      %rhs = hl.splat %value : !rhs_tf32
      %acc = hl.splat %zero : !acc
      // CHECK-COUNT-2: nvvm.mma.sync {{.*}}mma_type<tf32>{{.*}}<m = 16, n = 8, k = 8>
      %sum = hlgpu.mma sync [%lhs], [%rhs], %acc depth 16 : [!lhs_tf32], [!rhs_tf32] -> !acc
    }
  }
}

// Four registers, three deep.
// CHECK-LABEL: llvm.func @fma
hl.kernel @fma version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %value = hl.scalar "value" : f32
  hlgpu.launch "fma" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %lhs = hl.splat %value : !lhs_fma
      %rhs = hl.splat %value : !rhs_fma
      %acc = hl.splat %zero : !acc
      // CHECK-COUNT-12: llvm.intr.fma
      %sum = hlgpu.mma fma [%lhs], [%rhs], %acc depth 3 : [!lhs_fma], [!rhs_fma] -> !acc
    }
  }
}

// CHECK-LABEL: llvm.func @rounding
hl.kernel @rounding version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "rounding" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !acc
      // CHECK-COUNT-4: llvm.nvvm.f2tf32.rna{{[^.]}}
      %rounded = hlgpu.round %tile : !acc
      // Only the high term saturates.
      // CHECK: llvm.nvvm.f2tf32.rna.satfinite
      // CHECK: llvm.nvvm.f2tf32.rna{{[^.]}}
      %high, %low = hlgpu.split %tile : !acc -> !acc
    }
  }
}

// A fragment's rest is taken four values at a time on the tensor cores. Any other tile's is not,
// since a NaN would spread to its neighbours.
!lhs_f32 = tensor<16x128xf32, #hlgpu.layout<lanes = [2, 4, 128, 256, 512]>>
// CHECK-LABEL: llvm.func @bf16_terms
hl.kernel @bf16_terms version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %value = hl.scalar "value" : f32
  %narrow = hl.scalar "narrow" : bf16
  hlgpu.launch "bf16_terms" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %value : !lhs_f32
      %rhs = hl.splat %narrow : !rhs_bf16
      %acc = hl.splat %value : !acc
      // CHECK-COUNT-16: nvvm.mma.sync {{.*}}mma_type<bf16>{{.*}}<m = 16, n = 8, k = 8>
      %high, %low = hlgpu.split %tile : !lhs_f32 -> !lhs_bf16
      // CHECK: nvvm.mma.sync {{.*}}<m = 16, n = 8, k = 16>
      %sum = hlgpu.mma sync [%low], [%rhs], %acc depth 16 : [!lhs_bf16], [!rhs_bf16] -> !acc
      // CHECK-COUNT-64: arith.subf
      %other, %rest = hlgpu.split %tile : !lhs_f32 -> !lhs_bf16
      %twice = arith.addf %rest, %rest : !lhs_bf16
    }
  }
}
