// RUN: tile-opt %s --hlgpu-allocate-shared --split-input-file --verify-diagnostics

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
