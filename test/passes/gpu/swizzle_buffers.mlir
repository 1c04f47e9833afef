// The unit tests count the bank conflicts of the swizzles that are chosen.
// RUN: tile-opt %s --hlgpu-swizzle-buffers | FileCheck %s
// RUN: sed s/sm_100a/sm_80/ %s | tile-opt --hlgpu-swizzle-buffers | FileCheck %s --check-prefix=OLD

// OLD: hlgpu.write
// OLD-NOT: {matrix}

!rows = tensor<32x32xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>
!columns = tensor<32x32xf32, #hlgpu.layout<lanes = [32, 64, 128, 256, 512]>>
!buffer = !hlgpu.buffer<tensor<32x32xf32>>

// CHECK-LABEL: @conflict_free_as_it_is
hl.kernel @conflict_free_as_it_is version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "conflict_free_as_it_is" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: swizzle = array<i32: 1, 2, 4, 8, 16, 32, 64, 128, 256, 512>
      %a = hlgpu.alloc slots 1 : !buffer
      %tile = hlgpu.read %a : !buffer -> !rows
      hlgpu.write %tile, %a : !rows -> !buffer
    }
  }
}

// A copy keeps its 16-byte runs together. Eight rows must start in different banks, so their steps
// cannot stay multiples of 32.
// CHECK-LABEL: @a_row_for_each_lane
hl.kernel @a_row_for_each_lane version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n, %n] : <f32, 2>
  hlgpu.launch "a_row_for_each_lane" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: swizzle = array<i32: 1, 2, 4, 8, 16,
      // CHECK-NOT: {{ (32|64|128),}}
      // CHECK-SAME: >}
      %a = hlgpu.alloc slots 1 : !buffer
      hlgpu.copy_async %x[%i, %j] dims [0, 1] extents [%n, %n] to %a width 4 : <f32, 2> -> !buffer
      %tile = hlgpu.read %a : !buffer -> !columns
    }
  }
}

!halves = tensor<32x32xf16, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>
!copies = tensor<32x32xf16, #hlgpu.layout<lanes = [4, 8, 16, 32, 0]>>
!narrow = !hlgpu.buffer<tensor<32x32xf16>>
// CHECK-LABEL: @stmatrix_needs_16_bits_and_every_lane
hl.kernel @stmatrix_needs_16_bits_and_every_lane version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "stmatrix_needs_16_bits_and_every_lane" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %a = hlgpu.alloc slots 1 : !narrow
      %b = hlgpu.alloc slots 1 : !buffer
      %whole = hlgpu.read %a : !narrow -> !halves
      %repeated = hlgpu.read %a : !narrow -> !copies
      %wide = hlgpu.read %b : !buffer -> !rows
      // CHECK: hlgpu.write %{{[0-9]+}}, %{{[0-9]+}} {matrix} :
      hlgpu.write %whole, %a : !halves -> !narrow
      // CHECK-COUNT-2: hlgpu.write %{{[0-9]+}}, %{{[0-9]+}} :
      hlgpu.write %repeated, %a : !copies -> !narrow
      hlgpu.write %wide, %b : !rows -> !buffer
    }
  }
}

// CHECK-LABEL: @unused
hl.kernel @unused version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "unused" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK-NOT: hlgpu.alloc
      %a = hlgpu.alloc slots 1 : !buffer
    }
  }
}
