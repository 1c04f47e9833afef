// RUN: tile-opt %s --hlgpu-hoist-copies | FileCheck %s

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>

hl.kernel @copies version 1 target <"sm_90a"> stage buffered {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>

  // An iteration's copies and their addresses go first, with one wait for all.
  // CHECK-LABEL: "grouped"
  // CHECK:      scf.for
  // CHECK-NEXT:   %[[LATER:.*]] = arith.addi
  // CHECK-NEXT:   hlgpu.copy_async {{.*}} to %[[FIRST:[0-9]+]] width
  // CHECK-NEXT:   hlgpu.copy_async %{{.*}}[%[[LATER]]] {{.*}} to %[[SECOND:[0-9]+]] width
  // CHECK-NEXT:   hlgpu.wait %[[FIRST]], %[[SECOND]] pending 0
  // CHECK-NEXT:   hlgpu.read %[[FIRST]]
  // CHECK-NOT:    hlgpu.copy_async
  hlgpu.launch "grouped" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %first = hlgpu.alloc slots 1 : !slots
      %second = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %first width 1 : <f32, 1> -> !slots
        %tile = hlgpu.read %first : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        %later = arith.addi %iteration, %c1 : i64
        hlgpu.copy_async %x[%later] dims [0] extents [%n] to %second width 1 : <f32, 1> -> !slots
        %other = hlgpu.read %second : !slots -> !row
        hl.store %other, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A copy is enabled by all the conditions that it leaves.
  // CHECK-LABEL: "conditions"
  // CHECK:      %[[OUTER:.*]] = arith.cmpi ne
  // CHECK:      %[[INNER:.*]] = arith.cmpi eq
  // CHECK:      %[[OTHERWISE:.*]] = arith.xori %[[INNER]], %true
  // CHECK-NEXT: %[[BOTH:.*]] = arith.andi %[[OTHERWISE]], %[[OUTER]]
  // CHECK-NEXT: hlgpu.copy_async {{.*}} if %[[BOTH]]
  // CHECK-NEXT: hlgpu.wait
  // CHECK:      scf.if
  // CHECK:        hlgpu.read
  hlgpu.launch "conditions" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %ring = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %skips = arith.cmpi eq, %iteration, %j : i64
          scf.if %skips {
            hlgpu.barrier
          } else {
            hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> !slots
            %tile = hlgpu.read %ring : !slots -> !row
            hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
          }
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // The pop stays under the condition, so the two still pair up.
  // CHECK-LABEL: "own_push"
  // CHECK:      hlgpu.push {{.*}} if %[[HOLDS:[0-9]+]]
  // CHECK-NEXT: scf.if %[[HOLDS]]
  // CHECK-NEXT:   hlgpu.pop
  hlgpu.launch "own_push" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
          %slot = hlgpu.pop %queue : !slots
          %tile = hlgpu.read %queue[%slot] : !slots -> !row
          hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A push that will not move to another iteration is left.
  // CHECK-LABEL: "one_stage"
  // CHECK:      scf.if
  // CHECK-NEXT:   hlgpu.push
  hlgpu.launch "one_stage" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
          %slot = hlgpu.pop %queue : !slots
          %tile = hlgpu.read %queue[%slot] : !slots -> !row
          hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 1>}
    }
  }

  // A producer's copies stay too, and it waits for the last of them before it exits.
  // CHECK-LABEL: "for_others"
  // CHECK:      hlgpu.role "load"
  // CHECK:        scf.if
  // CHECK-NEXT:     hlgpu.reserve
  // CHECK-NEXT:     hlgpu.copy_async
  // CHECK:        } {hl.loop
  // CHECK-NEXT:   hlgpu.wait pending 0
  hlgpu.launch "for_others" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "load" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 barrier 1 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %slot = hlgpu.pop %queue : !slots
          %tile = hlgpu.read %queue[%slot] : !slots -> !row
          hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
    hlgpu.role "load" warps 1 barrier 2 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %slot = hlgpu.reserve %queue : !slots
          hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %queue[%slot] width 1 : <f32, 1> -> !slots
          hlgpu.publish %queue after copies : !slots
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}
