// RUN: tile-opt %S/../inputs/dots.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   | FileCheck %s --check-prefix=DOTS
// DOTS-LABEL: @matmul
// DOTS-COUNT-2: hlgpu.alloc slots 3 from "load"
// DOTS-LABEL: @chained
// DOTS-DAG: hlgpu.alloc slots 2 from "load"
// DOTS-DAG: hlgpu.alloc slots 1 from "compute"

// RUN: tile-opt %s --hlgpu-size-rings --verify-diagnostics | FileCheck %s
// CHECK: hlgpu.alloc slots 3 {{.*}} : <tensor<4096xf32>>
// CHECK: hlgpu.alloc slots 1 {{.*}} : <tensor<64xf32>>
hl.kernel @limits version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "limits" grid(%n, %n, %n) warps 4 attributes {occupancy = 4} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %large = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<4096xf32>>
    %unforeseen = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop has 3 stages, not 8: no more fit in 57344 bytes}}
      scf.for %iteration = %i to %n step %c1 iter_args(%carried = %i) -> i64 : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %large : <f32, 1> -> <tensor<4096xf32>>
        // expected-remark @+1 {{this load is not prefetched: its address depends on the loop's results}}
        hlgpu.push %x[%carried] dims [0] extents [%n] to %unforeseen : <f32, 1> -> <tensor<64xf32>>
        %first = hlgpu.pop %large : <tensor<4096xf32>>
        %second = hlgpu.pop %unforeseen : <tensor<64xf32>>
        scf.yield %iteration : i64
      } {hl.loop = #hl.loop_config<stages = 8>}
    }
  }
}

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>
!operands = !hlgpu.buffer<tensor<128x128xf16>>
!accumulator = !hlgpu.buffer<tensor<128x128xf32>>

hl.kernel @rings version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %true = arith.constant true
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %tile = builtin.unrealized_conversion_cast to !row

  // CHECK-LABEL: "few_iterations"
  // CHECK: hlgpu.alloc slots 2
  hlgpu.launch "few_iterations" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %ring = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %c2 step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 5>}
    }
  }

  // A producer goes on into the loop's next run, so it has a use for more.
  // CHECK-LABEL: "producer_runs_on"
  // CHECK: hlgpu.alloc slots 5
  hlgpu.launch "producer_runs_on" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "load" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "load" warps 1 barrier 2 {
      scf.for %outer = %c0 to %n step %c1 : i64 {
        scf.for %iteration = %c0 to %c2 step %c1 : i64 {
          hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
        } {hl.loop = #hl.loop_config<stages = 5>}
      }
    }
  }

  // A push that is still under a condition cannot move to another iteration.
  // CHECK-LABEL: "under_a_condition"
  // CHECK: hlgpu.alloc slots 1
  hlgpu.launch "under_a_condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          // expected-remark @+1 {{this load is not prefetched: its condition cannot be worked out ahead}}
          hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // Seven slots of 32 KiB fit.
  // CHECK-LABEL: "inner_loop_first"
  // CHECK: hlgpu.alloc slots 2
  // CHECK: hlgpu.alloc slots 5
  hlgpu.launch "inner_loop_first" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %outer = hlgpu.alloc slots 1 : <tensor<8192xf32>>
      %inner = hlgpu.alloc slots 1 : <tensor<8192xf32>>
      // expected-remark @+1 {{this loop has 2 stages, not 5}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %outer width 1 : <f32, 1> -> <tensor<8192xf32>>
        scf.for %step = %c0 to %n step %c1 : i64 {
          hlgpu.copy_async %x[%step] dims [0] extents [%n] to %inner width 1 : <f32, 1> -> <tensor<8192xf32>>
        } {hl.loop = #hl.loop_config<stages = 5>}
      } {hl.loop = #hl.loop_config<stages = 5>}
    }
  }

  // Two slots are enough to fill one while the other is used.
  // CHECK-LABEL: "computed_tiles"
  // CHECK: hlgpu.alloc slots 2
  hlgpu.launch "computed_tiles" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %back = hlgpu.reserve %queue : !slots
        hlgpu.write %tile, %queue[%back] : !row -> !slots
        hlgpu.publish %queue after threads : !slots
      } {hl.loop = #hl.loop_config<stages = 5>}
    }
  }

  // CHECK-LABEL: "two_accumulators"
  // CHECK: hlgpu.alloc slots 2 from "mma"
  hlgpu.launch "two_accumulators" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %acc = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory} : !accumulator
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "mma" warps 1 barrier 2 {
      %a = hlgpu.alloc slots 1 : !operands
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %back = hlgpu.reserve %acc : !accumulator
        scf.for %step = %c0 to %n step %c1 : i64 {
          hlgpu.tensor_mma [%a], [%a], %acc at %back adds %true depth 128 : [!operands], [!operands] -> !accumulator
        } {hl.loop = #hl.loop_config<stages = 2>}
        hlgpu.publish %acc after mmas : !accumulator
      } {hl.loop = #hl.loop_config<stages = 2>}
    }
  }

  // CHECK-LABEL: "second_turned_off"
  // CHECK: hlgpu.alloc slots 1 from "mma"
  hlgpu.launch "second_turned_off" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %acc = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory} : !accumulator
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "mma" warps 1 barrier 2 {
      %a = hlgpu.alloc slots 1 : !operands
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %back = hlgpu.reserve %acc : !accumulator
        scf.for %step = %c0 to %n step %c1 : i64 {
          hlgpu.tensor_mma [%a], [%a], %acc at %back adds %true depth 128 : [!operands], [!operands] -> !accumulator
        } {hl.loop = #hl.loop_config<stages = 2>}
        hlgpu.publish %acc after mmas : !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, multi_buffer = false>}
    }
  }

  // CHECK-LABEL: "one_tile"
  // CHECK: hlgpu.alloc slots 1 from "mma"
  hlgpu.launch "one_tile" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %acc = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory} : !accumulator
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "mma" warps 1 barrier 2 {
      %a = hlgpu.alloc slots 1 : !operands
      %back = hlgpu.reserve %acc : !accumulator
      // expected-remark @+1 {{this loop has one accumulator: a CTA computes only one tile, unless pid_type is persistent}}
      scf.for %step = %c0 to %n step %c1 : i64 {
        hlgpu.tensor_mma [%a], [%a], %acc at %back adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, multi_buffer = true>}
      hlgpu.publish %acc after mmas : !accumulator
    }
  }

  // CHECK-LABEL: "second_does_not_fit"
  // CHECK: hlgpu.alloc slots 1 from "mma"
  hlgpu.launch "second_does_not_fit" grid(%n, %n, %n) warps 5 attributes {occupancy = 4} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %acc = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory} : !accumulator
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "mma" warps 1 barrier 2 {
      %a = hlgpu.alloc slots 1 : !operands
      // expected-remark @+1 {{this loop has one accumulator: two do not fit}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %back = hlgpu.reserve %acc : !accumulator
        scf.for %step = %c0 to %n step %c1 : i64 {
          hlgpu.tensor_mma [%a], [%a], %acc at %back adds %true depth 128 : [!operands], [!operands] -> !accumulator
        } {hl.loop = #hl.loop_config<stages = 2>}
        hlgpu.publish %acc after mmas : !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, multi_buffer = true>}
    }
  }

  // CHECK-LABEL: "no_mma_role"
  hlgpu.launch "no_mma_role" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop has one accumulator: only an MMA warp has a use for a second}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 2, multi_buffer = true>}
    }
  }
}
