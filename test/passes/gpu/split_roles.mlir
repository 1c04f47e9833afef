// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/dots.mlir | tile-opt --to-buffered=from=expanded \
// RUN:   --hlgpu-assign-roles --hlgpu-split-roles | FileCheck %s --check-prefix=DOTS

// Each role repeats the loops and addresses that it needs, and the accumulator becomes a queue.
// DOTS-LABEL: @matmul
// DOTS-COUNT-2: hlgpu.alloc slots 1 from "load" to ["mma"]
// DOTS:      %[[ACC:.*]] = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory}
// DOTS:      hlgpu.role "compute"
// DOTS:        scf.for
// DOTS-NOT:      scf.for
// DOTS:          %[[FRONT:.*]] = hlgpu.pop %[[ACC]]
// DOTS-NEXT:     hlgpu.read %[[ACC]][%[[FRONT]]]
// DOTS:      hlgpu.role "load"
// DOTS-NEXT:   scf.for
// DOTS-NEXT:     arith.muli
// DOTS-NEXT:     scf.for %{{.*}} step %c1_i64 : i64 {
// DOTS-NEXT:       arith.muli
// DOTS-COUNT-2:    hlgpu.push
// DOTS:      hlgpu.role "mma"
// DOTS:        scf.for
// DOTS-NEXT:     %[[BACK:.*]] = hlgpu.reserve %[[ACC]]
// DOTS-NEXT:     scf.for
// DOTS-COUNT-2:    hlgpu.pop
// DOTS:            hlgpu.tensor_mma{{.*}}, %[[ACC]] at %[[BACK]] adds
// DOTS-NEXT:     }
// DOTS-NEXT:     hlgpu.publish %[[ACC]] after mmas

// Both MMAs read the keys, in different roles, so each role pops them.
// DOTS-LABEL: @chained
// DOTS: %[[KEYS:.*]] = hlgpu.alloc slots 1 from "load" to ["compute", "mma"]
// DOTS: hlgpu.role "compute"
// DOTS:   hlgpu.pop %[[KEYS]]
// DOTS: hlgpu.role "load"
// DOTS:   hlgpu.push {{.*}} to %[[KEYS]]
// DOTS: hlgpu.role "mma"
// DOTS:   hlgpu.pop %[[KEYS]]

// RUN: tile-opt %s --hlgpu-split-roles | FileCheck %s --implicit-check-not=#hlgpu.role

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>
!operands = !hlgpu.buffer<tensor<128x128xf16>>
!accumulator = !hlgpu.buffer<tensor<128x128xf32>>

hl.kernel @roles version 1 target <"sm_100a"> stage buffered {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  %true = arith.constant true
  %operand = builtin.unrealized_conversion_cast to tensor<128x128xf16>

  // The buffer becomes a queue, and both roles repeat the condition.
  // CHECK-LABEL: "copies"
  // CHECK:      %[[QUEUE:.*]] = hlgpu.alloc slots 1 from "load" to ["compute"]
  // CHECK:      hlgpu.role "compute"
  // CHECK-NOT:    arith.muli
  // CHECK:        scf.if
  // CHECK-NEXT:     %[[FRONT:.*]] = hlgpu.pop %[[QUEUE]]
  // CHECK-NEXT:     hlgpu.read %[[QUEUE]][%[[FRONT]]]
  // CHECK:      hlgpu.role "load"
  // CHECK:        scf.if
  // CHECK-NEXT:     arith.muli
  // CHECK-NEXT:     %[[BACK:.*]] = hlgpu.reserve %[[QUEUE]]
  // CHECK-NEXT:     hlgpu.copy_async {{.*}} to %[[QUEUE]][%[[BACK]]]
  // CHECK-NEXT:     hlgpu.publish %[[QUEUE]] after copies
  // CHECK-NOT:      hl.store
  hlgpu.launch "copies" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 barrier 1 {
      %ring = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %begin = arith.muli %iteration, %c2 : i64
          hlgpu.copy_async %x[%begin] dims [0] extents [%n] to %ring width 1 {hlgpu.role = #hlgpu.role<"load">}
              : <f32, 1> -> !slots
          %tile = hlgpu.read %ring : !slots -> !row
          hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
    hlgpu.role "load" warps 1 barrier 2 {
    }
  }

  // Each role carries only what it needs.
  // CHECK-LABEL: "carried_address"
  // CHECK:      hlgpu.role "compute"
  // CHECK-NEXT:   scf.for %{{.*}} step %c1_i64 : i64 {
  // CHECK:      hlgpu.role "load"
  // CHECK-NEXT:   scf.for {{.*}} iter_args(%[[BEGIN:[a-z0-9]+]] =
  // CHECK-NEXT:     hlgpu.push %{{.*}}[%[[BEGIN]]]
  hlgpu.launch "carried_address" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 barrier 1 {
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%begin = %c0) -> i64 : i64 {
        hlgpu.push %x[%begin] dims [0] extents [%n] to %queue {hlgpu.role = #hlgpu.role<"load">} : <f32, 1> -> !slots
        %slot = hlgpu.pop %queue : !slots
        %tile = hlgpu.read %queue[%slot] : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        %next = arith.addi %begin, %iteration : i64
        scf.yield %next : i64
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
    hlgpu.role "load" warps 1 barrier 2 {
    }
  }

  // The main role can be a producer too.
  // CHECK-LABEL: "computed_operand"
  // CHECK:      %[[QUEUE:.*]] = hlgpu.alloc slots 1 from "compute" to ["mma"]
  // CHECK:      hlgpu.role "compute"
  // CHECK:          %[[BACK:.*]] = hlgpu.reserve %[[QUEUE]]
  // CHECK-NEXT:     hlgpu.write %{{.*}}, %[[QUEUE]][%[[BACK]]]
  // CHECK-NEXT:     hlgpu.publish %[[QUEUE]] after threads
  // CHECK:      hlgpu.role "mma"
  // CHECK:          %[[FRONT:.*]] = hlgpu.pop %[[QUEUE]]
  // CHECK-NEXT:     hlgpu.tensor_mma[%[[QUEUE]]] at %[[FRONT]], [%[[QUEUE]]] at %[[FRONT]],
  hlgpu.launch "computed_operand" grid(%n, %n, %n) warps 5 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 barrier 1 {
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %a = hlgpu.alloc slots 1 : !operands
        hlgpu.write %operand, %a : tensor<128x128xf16> -> !operands
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 {hlgpu.role = #hlgpu.role<"mma">}
            : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 3>}
      %sums = hlgpu.read %acc : !accumulator -> tensor<128x128xf32>
    }
    hlgpu.role "mma" warps 1 barrier 2 {
    }
  }
}
