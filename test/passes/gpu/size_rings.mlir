// RUN: tile-opt %S/../inputs/dots.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   | FileCheck %s
// CHECK-LABEL: @matmul
// CHECK-COUNT-2: hlgpu.alloc slots 3 from "load"
// CHECK-LABEL: @chained
// CHECK-DAG: hlgpu.alloc slots 2 from "load"
// CHECK-DAG: hlgpu.alloc slots 1 from "compute"

// RUN: tile-opt %s --hlgpu-size-rings --verify-diagnostics | FileCheck %s --check-prefix=LIMITS
// LIMITS: hlgpu.alloc slots 3 {{.*}} : <tensor<4096xf32>>
// LIMITS: hlgpu.alloc slots 1 {{.*}} : <tensor<64xf32>>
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
