// RUN: tile-opt %s --to-distributed=from=expanded --hlgpu-schedule | FileCheck %s

!narrow = tensor<64x64xbf16>
!sums = tensor<64x64xf32>

// The sum leaves one tile alive through the loop, in place of two. The widened keys would take more
// registers than the keys, which the loop needs anyway.
// CHECK:      arith.addf
// CHECK:      scf.for
// CHECK:      scf.yield
// CHECK:      arith.extf
hl.kernel @around_a_loop version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %k = hl.tensor input "k" [%n, %c64] {aligned_base} : <bf16, 2>
  %o = hl.tensor inout "o" [%n, %c64] {aligned_base} : <f32, 2>
  hlgpu.launch "around_a_loop" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %keys = hl.load %k[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
      %a = hl.load %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <f32, 2> -> !sums
      %b = hl.load %o[%c64, %c0] dims [0, 1] extents [%c64, %c64] : <f32, 2> -> !sums
      %sum = arith.addf %a, %b : !sums
      %wide = arith.extf %keys : !narrow to !sums
      %total = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %next = hl.dot %keys, %keys, %acc extent %c64 : !narrow, !narrow -> !sums
        scf.yield %next : !sums
      } {hl.loop = #hl.loop_config<stages = 1>}
      %result = math.fma %total, %wide, %sum : !sums
      hl.store %result, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }
}
