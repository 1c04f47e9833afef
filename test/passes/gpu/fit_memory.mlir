// RUN: tile-opt %s --hlgpu-fit-memory --verify-diagnostics | FileCheck %s

// The kernels are fitted on two threads, and the silent trials of one must not swallow the remark
// of the other. Whether they overlap is chance, so it is tried often.
// RUN: seq 20 | xargs -I{} tile-opt %s --hlgpu-fit-memory --verify-diagnostics -o %t

#tma = #hl.access_config<indexing = tensor_descriptor>
!large = tensor<128x256xf32>
!small = tensor<64x256xf32>
!sums = tensor<256x512xf32>

// Of 128, 64 and 128 KiB, giving up the first is enough.
// CHECK-LABEL: @shared
hl.kernel @shared version 1 target <"sm_100a"> stage expanded {
  %c0 = arith.constant 0 : i64
  %n = arith.constant 256 : i64
  %x = hl.tensor input "x" [%n, %n] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%n, %n] {aligned_base} : <f32, 2>
  hlgpu.launch "shared" grid(%n, %n, %n) warps 32 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 32 {
      // CHECK: hl.load {{.*}} {hl.access = #hl.access_config<indexing = pointer>}
      // CHECK-COUNT-2: hl.load {{.*}} {hl.access = #hl.access_config<indexing = tensor_descriptor>}
      // expected-remark @+1 {{uses pointers, not a tensor descriptor: there is no room in shared memory}}
      %a = hl.load %x[%i, %c0] dims [0, 1] extents [%n, %n] {hl.access = #tma} : <f32, 2> -> !large
      %b = hl.load %x[%j, %c0] dims [0, 1] extents [%n, %n] {hl.access = #tma} : <f32, 2> -> !small
      %c = hl.load %x[%k, %c0] dims [0, 1] extents [%n, %n] {hl.access = #tma} : <f32, 2> -> !large
      %sum = arith.addf %a, %c : !large
      hl.store %sum, %y[%i, %c0] dims [0, 1] extents [%n, %n] : !large -> <f32, 2>
      hl.store %b, %y[%j, %c0] dims [0, 1] extents [%n, %n] : !small -> <f32, 2>
    }
  }
}

// CHECK-LABEL: @tensor
hl.kernel @tensor version 1 target <"sm_100a"> stage expanded {
  %c0 = arith.constant 0 : i64
  %c16 = arith.constant 16 : i64
  %n = arith.constant 512 : i64
  %one = arith.constant 1.0 : f16
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%n, %n] {aligned_base} : <f32, 2>
  hlgpu.launch "tensor" grid(%n, %n, %n) warps 32 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 32 {
      %a = hl.splat %one : tensor<256x16xf16>
      %b = hl.splat %one : tensor<16x512xf16>
      %c = hl.splat %zero : !sums
      // CHECK: hl.dot {{.*}} {hl.dot = #hl.dot_config<mma = sync>}
      // expected-remark @+1 {{this dot uses mma.sync: there is no room in tensor memory}}
      %sum = hl.dot %a, %b, %c extent %c16 {hl.dot = #hl.dot_config<mma = tcgen05>} : tensor<256x16xf16>, tensor<16x512xf16> -> !sums
      hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }
}
