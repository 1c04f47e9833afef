// RUN: tile-opt %s --hlgpu-unroll-loops --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @nested_factors
hl.kernel @nested_factors version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  hlgpu.launch "nested_factors" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // Each of the inner two loops becomes 32 copies and a remainder.
      // CHECK-COUNT-1089: hlgpu.barrier
      // CHECK-NOT: hlgpu.barrier
      // expected-remark @+1 {{this loop is unrolled by 1, not 32: its body would pass 2048 operations}}
      scf.for %outer = %c0 to %n step %c1 : i64 {
        scf.for %middle = %c0 to %n step %c1 : i64 {
          scf.for %inner = %c0 to %n step %c1 : i64 {
            hlgpu.barrier
          } {hl.loop = #hl.loop_config<stages = 1, unroll = 32>}
        } {hl.loop = #hl.loop_config<stages = 1, unroll = 32>}
      } {hl.loop = #hl.loop_config<stages = 1, unroll = 32>}
    }
  }
}
