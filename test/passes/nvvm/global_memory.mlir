// RUN: tile-opt %s --hlgpu-convert-to-nvvm --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=ld.global --implicit-check-not=st.global

!tile = tensor<128xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>
!copies = tensor<4xf32, #hlgpu.layout<lanes = [1, 2, 0, 0, 0]>>

// Nothing is predicated.
// CHECK-LABEL: llvm.func @in_bounds
hl.kernel @in_bounds version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%c256] {aligned_base} : <f32, 1>
  %y = hl.tensor output "y" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "in_bounds" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: "ld.global.v4.b32
      // CHECK: "st.global.v4.b32
      %tile = hl.load %x[%c128] dims [0] extents [%c128] : <f32, 1> -> !tile
      hl.store %tile, %y[%c0] dims [0] extents [%c128] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: llvm.func @past_the_end
hl.kernel @past_the_end version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c132 = arith.constant 132 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor inout "x" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "past_the_end" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: "mov.b32 $0, 0;{{.*}}@${{[0-9]}} ld.global.v4.b32
      // CHECK: "@${{[0-9]}} st.global.v4.b32
      %tile = hl.load %x[%c132] dims [0] extents [%c128] : <f32, 1> -> !tile
      hl.store %tile, %x[%c132] dims [0] extents [%c128] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: llvm.func @unknown_alignment
hl.kernel @unknown_alignment version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "unknown_alignment" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK-COUNT-4: ld.global.u32
      %tile = hl.load %x[%i] dims [0] extents [%c128] : <f32, 1> -> !tile
    }
  }
}

// CHECK-LABEL: llvm.func @constant_misalignment
hl.kernel @constant_misalignment version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "constant_misalignment" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK-COUNT-2: ld.global.v4.b32
      %tile = hl.load %x[%c1] dims [0] extents [%c128] : <f32, 1> -> !tile
    }
  }
}

// CHECK-LABEL: llvm.func @eviction
hl.kernel @eviction version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "eviction" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: createpolicy.fractional.L2::evict_last
      // CHECK: ld.global.L2::cache_hint.v4.b32
      %tile = hl.load %x[%c0] dims [0] extents [%c128] evict last : <f32, 1> -> !tile
    }
  }
}

// CHECK-LABEL: llvm.func @one_copy_is_stored
hl.kernel @one_copy_is_stored version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %c256 = arith.constant 256 : i64
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "one_copy_is_stored" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: "@${{[0-9]}} st.global.u32
      %tile = hl.splat %zero : !copies
      hl.store %tile, %y[%c0] dims [0] extents [%c4] : !copies -> <f32, 1>
    }
  }
}

// Past the tensor's end, a copy reads no bytes and so writes zeros.
// CHECK-LABEL: llvm.func @copies
hl.kernel @copies version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%c256] {aligned_base} : <f32, 1>
  hlgpu.launch "copies" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %ring = hlgpu.alloc slots 1 {offset = 0, swizzle = array<i32: 1, 2, 4, 8, 16, 32, 64>} : <tensor<128xf32>>
      // CHECK: "cp.async.cg.shared.global {{.*}}], 16;"
      hlgpu.copy_async %x[%c0] dims [0] extents [%c128] to %ring width 4 : <f32, 1> -> <tensor<128xf32>>
      // CHECK-COUNT-4: "cp.async.ca.shared.global {{.*}}], 4, $2;"
      hlgpu.copy_async %x[%i] dims [0] extents [%c128] to %ring width 1 : <f32, 1> -> <tensor<128xf32>>
      // CHECK: nvvm.cp.async.commit.group
      // CHECK: nvvm.cp.async.wait.group 2
      hlgpu.commit
      hlgpu.wait %ring pending 2 : !hlgpu.buffer<tensor<128xf32>>
    }
  }
}

// Nothing is known of the tensors' alignment. One load takes two vectors and the other three, and
// all are read before any is shifted.
// CHECK-LABEL: llvm.func @misaligned
!halves = tensor<256xbf16, #hlgpu.layout<lanes = [8, 16, 32, 64, 128]>>
hl.kernel @misaligned version 1 target <"sm_90a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%n] : <bf16, 1>
  %y = hl.tensor output "y" [%n] : <bf16, 1>
  hlgpu.launch "misaligned" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK-NOT: llvm.fshr
      // CHECK-COUNT-5: ld.global.v4.b32{{.*}}ld.global.u16
      // CHECK-NOT: llvm.fshr
      // CHECK: setp.eq.u32 never, $0, 65536{{.*}}bar.warp.sync
      // CHECK: llvm.fshr
      %next = arith.addi %i, %c1 : i64
      %first = hl.load %x[%i] dims [0] extents [%c256] : <bf16, 1> -> !halves
      %second = hl.load %x[%next] dims [0] extents [%c256] : <bf16, 1> -> !halves
      hlgpu.issue_loads
      %sum = arith.addf %first, %second : !halves
      // CHECK: "@${{[0-9]}} st.global.v4.b32
      // CHECK: st.global.u16 [$0+0]{{.*}}st.global.u16 [$0+14]
      hl.store %sum, %y[%i] dims [0] extents [%c256] : !halves -> <bf16, 1>
      // ptxas could remove a second loop with the first one's condition.
      // CHECK: setp.eq.u32 never, $0, 65537
      hlgpu.issue_loads
    }
  }
}
