// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s

!rows = tensor<16x16xf16, #hlgpu.layout<lanes = [8, 16, 32, 64, 128]>>
!copies = tensor<16x16xf16, #hlgpu.layout<lanes = [8, 16, 32, 64, 0]>>
!lhs = tensor<16x16xf16, #hlgpu.layout<lanes = [2, 4, 16, 32, 64]>>
!rhs = tensor<16x16xf16, #hlgpu.layout<lanes = [32, 64, 1, 2, 4]>>

// CHECK-LABEL: llvm.func @vectors
hl.kernel @vectors version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "vectors" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %buffer = hlgpu.alloc slots 1 {offset = 0, swizzle = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
          : <tensor<16x16xf16>>
      // CHECK: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<3> -> vector<4xi32>
      // CHECK: "st.shared.v4.b32
      %tile = hlgpu.read %buffer : <tensor<16x16xf16>> -> !rows
      hlgpu.write %tile, %buffer : !rows -> <tensor<16x16xf16>>
    }
  }
}

// CHECK-LABEL: llvm.func @one_copy_is_written
hl.kernel @one_copy_is_written version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "one_copy_is_written" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %buffer = hlgpu.alloc slots 1 {offset = 0, swizzle = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
          : <tensor<16x16xf16>>
      %tile = hlgpu.read %buffer : <tensor<16x16xf16>> -> !copies
      // CHECK-COUNT-2: "@${{[0-9]}} st.shared.v4.b32
      hlgpu.write %tile, %buffer : !copies -> <tensor<16x16xf16>>
    }
  }
}

// CHECK-LABEL: llvm.func @fragments
hl.kernel @fragments version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "fragments" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %buffer = hlgpu.alloc slots 1 {offset = 0, swizzle = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
          : <tensor<16x16xf16>>
      // CHECK: nvvm.ldmatrix {{.*}}layout = #nvvm.mma_layout<row>, num = 4
      %lhs = hlgpu.read %buffer : <tensor<16x16xf16>> -> !lhs
      // CHECK: nvvm.ldmatrix {{.*}}layout = #nvvm.mma_layout<col>, num = 4
      %rhs = hlgpu.read %buffer : <tensor<16x16xf16>> -> !rhs
      // CHECK-COUNT-4: "st.shared.u32
      hlgpu.write %lhs, %buffer : !lhs -> <tensor<16x16xf16>>
      // CHECK: "stmatrix.sync.aligned.m8n8.x4.shared
      hlgpu.write %lhs, %buffer {matrix} : !lhs -> <tensor<16x16xf16>>
    }
  }
}
