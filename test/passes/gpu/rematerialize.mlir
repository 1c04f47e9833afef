// RUN: tile-opt %s --to-distributed=from=expanded --hlgpu-rematerialize | FileCheck %s

!narrow = tensor<64x64xbf16>
!sums = tensor<64x64xf32>

// The keys are read and widened once before the loop, and once for both uses after it. The loop's
// own use of them is not moved into it.
// CHECK:      %[[SLOT:.*]] = hlgpu.pop %[[KEYS:[0-9]+]]
// CHECK:      hlgpu.read %[[KEYS]][%[[SLOT]]]
// CHECK:      %[[EARLY:.*]] = arith.extf
// CHECK:      scf.for
// CHECK-NOT:    hlgpu.read
// CHECK:        arith.mulf %{{.*}}, %[[EARLY]]
// CHECK:        scf.yield
// CHECK:      %[[AGAIN:.*]] = hlgpu.read %[[KEYS]][%[[SLOT]]]
// CHECK-NEXT: %[[LATE:.*]] = arith.extf %[[AGAIN]]
// CHECK-NEXT: arith.addf %{{.*}}, %[[LATE]]
// CHECK-NEXT: arith.subf %{{.*}}, %[[LATE]]
hl.kernel @after_a_loop version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %k = hl.tensor input "k" [%c64, %c64] {aligned_base} : <bf16, 2>
  %o = hl.tensor output "o" [%c64, %c64] {aligned_base} : <f32, 2>
  hlgpu.launch "after_a_loop" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %keys = hl.load %k[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
      %wide = arith.extf %keys : !narrow to !sums
      %total = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %next = hl.dot %keys, %keys, %acc extent %c64 : !narrow, !narrow -> !sums
        %scaled = arith.mulf %next, %wide : !sums
        scf.yield %scaled : !sums
      } {hl.loop = #hl.loop_config<stages = 1>}
      %more = arith.addf %total, %wide : !sums
      %less = arith.subf %more, %wide : !sums
      hl.store %less, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }
}
