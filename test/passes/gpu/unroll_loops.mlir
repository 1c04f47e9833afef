// RUN: split-file %s %t
// RUN: tile-opt %t/main.mlir --hlgpu-unroll-loops | FileCheck %s --implicit-check-not=hlgpu.barrier \
// RUN:   --implicit-check-not=scf.for --implicit-check-not='unroll ='
// RUN: tile-opt %t/limits.mlir --hlgpu-unroll-loops --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=LIMITS

//--- main.mlir
// CHECK-LABEL: @dividing
hl.kernel @dividing version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c12 = arith.constant 12 : i64
  hlgpu.launch "dividing" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: scf.for {{.*}} step %c3_i64
      // CHECK-COUNT-3: hlgpu.barrier
      scf.for %iteration = %c0 to %c12 step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 1, unroll = 3>}
    }
  }
}

// A second loop takes the iterations that are left.
// CHECK-LABEL: @dynamic
hl.kernel @dynamic version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  hlgpu.launch "dynamic" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: scf.for
      // CHECK-COUNT-2: hlgpu.barrier
      // CHECK: scf.for
      // CHECK: hlgpu.barrier
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 1, unroll = 2>}
    }
  }
}

// CHECK-LABEL: @factor_past_the_iterations
hl.kernel @factor_past_the_iterations version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  hlgpu.launch "factor_past_the_iterations" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK-COUNT-2: hlgpu.barrier
      scf.for %iteration = %c0 to %c2 step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 1, unroll = 8>}
    }
  }
}

// CHECK-LABEL: @factor_of_one
hl.kernel @factor_of_one version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  hlgpu.launch "factor_of_one" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: scf.for
      // CHECK: hlgpu.barrier
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 1, unroll = 1>}
    }
  }
}

//--- limits.mlir
// LIMITS-LABEL: @nested_factors
hl.kernel @nested_factors version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  hlgpu.launch "nested_factors" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // Each of the inner two loops becomes 32 copies and a remainder.
      // LIMITS-COUNT-1089: hlgpu.barrier
      // LIMITS-NOT: hlgpu.barrier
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
