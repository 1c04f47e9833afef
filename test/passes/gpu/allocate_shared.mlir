// RUN: split-file --leading-lines %s %t
// RUN: tile-opt %t/main.mlir --hlgpu-allocate-shared | FileCheck %s
// RUN: sed s/sm_100a/sm_80/ %t/main.mlir | %rejected tile-opt --hlgpu-allocate-shared \
// RUN:   | FileCheck %s --check-prefix=SM80
// RUN: tile-opt %t/limits.mlir --hlgpu-allocate-shared --split-input-file --verify-diagnostics

//--- main.mlir
// 64 KiB a slot.
!big = !hlgpu.buffer<tensor<16384xf32>>

// CHECK-LABEL: @lives_overlap
hl.kernel @lives_overlap version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "lives_overlap" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: shared_bytes = 196608
      // CHECK: slots 1 {offset = 131072
      // CHECK: slots 2 {offset = 0
      %a = hlgpu.alloc slots 1 : !big
      // SM80: :[[@LINE+1]]:{{.*}} error: the kernel needs 196608 bytes of shared memory, 131072 of them for a tile here, but sm_80 has 166912: use smaller block_sizes
      %b = hlgpu.alloc slots 2 : !big
      hlgpu.wait %a, %b pending 0 : !big, !big
    }
  }
}

// CHECK-LABEL: @lives_apart
hl.kernel @lives_apart version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "lives_apart" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: shared_bytes = 65536
      // CHECK-COUNT-2: offset = 0
      %a = hlgpu.alloc slots 1 : !big
      hlgpu.wait %a pending 0 : !big
      %b = hlgpu.alloc slots 1 : !big
      hlgpu.wait %b pending 0 : !big
    }
  }
}

// The next iteration needs %a again, so %b cannot have its memory.
// CHECK-LABEL: @used_in_a_loop
hl.kernel @used_in_a_loop version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  hlgpu.launch "used_in_a_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: shared_bytes = 131072
      %a = hlgpu.alloc slots 1 : !big
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.wait %a pending 0 : !big
        %b = hlgpu.alloc slots 1 : !big
        hlgpu.wait %b pending 0 : !big
      }
    }
  }
}

// Sharing would cost a barrier. Each starts at the first bank.
// CHECK-LABEL: @small_buffers
hl.kernel @small_buffers version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "small_buffers" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: offset = 0
      // CHECK: offset = 128
      %a = hlgpu.alloc slots 1 : !hlgpu.buffer<tensor<4xf32>>
      hlgpu.wait %a pending 0 : !hlgpu.buffer<tensor<4xf32>>
      %b = hlgpu.alloc slots 1 : !hlgpu.buffer<tensor<4xf32>>
      hlgpu.wait %b pending 0 : !hlgpu.buffer<tensor<4xf32>>
    }
  }
}

//--- limits.mlir
hl.kernel @occupancy version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  // expected-remark @+1 {{an occupancy of 4 is out of reach: each CTA needs 65536 bytes of shared memory}}
  hlgpu.launch "shared" grid(%n, %n, %n) warps 4 attributes {occupancy = 4} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 1 : <tensor<128x128xf32>>
    }
  }
  // expected-remark @+1 {{an occupancy of 4 is out of reach: each CTA needs 256 columns of tensor memory}}
  hlgpu.launch "tensor" grid(%n, %n, %n) warps 4 attributes {occupancy = 4} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 1 {tensor_memory} : <tensor<64x256xf32>>
    }
  }
  // expected-remark @+1 {{an occupancy of 4 is out of reach: each CTA needs 1024 threads}}
  hlgpu.launch "threads" grid(%n, %n, %n) warps 32 attributes {occupancy = 4} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 32 {
    }
  }
}

// -----

hl.kernel @tensor_memory version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  hlgpu.launch "tensor_memory" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{the kernel needs 524288 bytes of tensor memory}}
      %buffer = hlgpu.alloc slots 1 {tensor_memory} : <tensor<256x512xf32>>
    }
  }
}
