// RUN: tile-opt %s --hlgpu-size-rings --hlgpu-pipeline-loops --verify-diagnostics --cse | FileCheck %s

// Two iterations are copied before the loop, and each iteration copies one more, if it exists.
// CHECK-LABEL: @three_stages
hl.kernel @three_stages version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "three_stages" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[RING:.*]] = hlgpu.alloc slots 3
      // CHECK: scf.for %[[EARLY:.*]] = %c0_i64 to %c2_i64
      // CHECK: %[[SLOT:.*]] = arith.trunci %[[EARLY]]
      // CHECK: hlgpu.copy_async {{.*}} to %[[RING]][%[[SLOT]]] width 1 if %
      // CHECK-NEXT: hlgpu.commit
      // CHECK-NOT: hlgpu.copy_async
      // CHECK: scf.for %[[ITERATION:.*]] = %{{.*}} to %[[N:.*]] step {{.*}} iter_args(%[[READ:.*]] = %c0_i32, %[[FREE:.*]] = %c2_i32)
      // CHECK-NOT: hlgpu.copy_async
      // CHECK: hlgpu.wait %[[RING]] pending 1
      // CHECK: %[[AHEAD:.*]] = arith.addi %[[ITERATION]], %c2_i64
      // CHECK: %[[EXISTS:.*]] = arith.cmpi slt, %[[AHEAD]], %[[N]]
      // CHECK: hlgpu.copy_async {{.*}} to %[[RING]][%[[FREE]]] width 1 if %[[EXISTS]]
      // CHECK-NEXT: hlgpu.commit
      // CHECK: hlgpu.read %[[RING]][%[[READ]]]
      // CHECK: arith.cmpi eq, %{{.*}}, %c3_i32
      // CHECK: scf.yield %{{.*}}, %[[READ]] :
      %ring = hlgpu.alloc slots 1 : <tensor<512xf32>>
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.wait %ring pending 0 : !hlgpu.buffer<tensor<512xf32>>
        %tile = hlgpu.read %ring : <tensor<512xf32>> -> tensor<512xf32>
        hl.store %tile, %y[%iteration] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @fewer_iterations_than_stages
hl.kernel @fewer_iterations_than_stages version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "fewer_iterations_than_stages" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.alloc slots 2
      // CHECK: hlgpu.wait {{.*}} pending 0
      %ring = hlgpu.alloc slots 1 : <tensor<512xf32>>
      scf.for %iteration = %c0 to %c2 step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.wait %ring pending 0 : !hlgpu.buffer<tensor<512xf32>>
        %tile = hlgpu.read %ring : <tensor<512xf32>> -> tensor<512xf32>
        hl.store %tile, %y[%iteration] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 5>}
    }
  }
}

// Three slots of 64 KiB fit in 227.
// CHECK-LABEL: @fewer_fit
hl.kernel @fewer_fit version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "fewer_fit" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.alloc slots 3
      %ring = hlgpu.alloc slots 1 : <tensor<16384xf32>>
      // expected-remark @+1 {{this loop has 3 stages, not 5: no more fit in 232448 bytes}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> <tensor<16384xf32>>
        hlgpu.wait %ring pending 0 : !hlgpu.buffer<tensor<16384xf32>>
        %tile = hlgpu.read %ring : <tensor<16384xf32>> -> tensor<16384xf32>
        hl.store %tile, %y[%iteration] dims [0] extents [%n] : tensor<16384xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 5>}
    }
  }
}

// CHECK-LABEL: @one_fits
hl.kernel @one_fits version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "one_fits" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.alloc slots 1
      // CHECK-NEXT: scf.for
      // CHECK-NEXT: hlgpu.copy_async
      %ring = hlgpu.alloc slots 1 : <tensor<32768xf32>>
      // expected-remark @+1 {{this loop has 1 stage}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> <tensor<32768xf32>>
        hlgpu.wait %ring pending 0 : !hlgpu.buffer<tensor<32768xf32>>
        %tile = hlgpu.read %ring : <tensor<32768xf32>> -> tensor<32768xf32>
        hl.store %tile, %y[%iteration] dims [0] extents [%n] : tensor<32768xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
    }
  }
}

// One of the two rings is last read before a change of layout, whose barrier then guards its copy.
// CHECK-LABEL: @spread
hl.kernel @spread version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "spread" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[LAST:.*]] = hlgpu.alloc slots 3
      // CHECK: %[[FIRST:.*]] = hlgpu.alloc slots 3
      %last = hlgpu.alloc slots 1 : <tensor<512xf32>>
      %first = hlgpu.alloc slots 1 : <tensor<512xf32>>
      // CHECK:      hlgpu.wait
      // CHECK:      hlgpu.copy_async {{.*}} to %[[LAST]]
      // CHECK-NOT:  hlgpu.copy_async
      // CHECK:      hl.store
      // CHECK:      hlgpu.copy_async {{.*}} to %[[FIRST]]
      // CHECK-NEXT: hlgpu.commit
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %last width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %first width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.wait %last, %first pending 0 : !hlgpu.buffer<tensor<512xf32>>, !hlgpu.buffer<tensor<512xf32>>
        %a = hlgpu.read %first : <tensor<512xf32>> -> tensor<512xf32>
        %through = hlgpu.alloc slots 1 : <tensor<512xf32>>
        hlgpu.write %a, %through : tensor<512xf32> -> <tensor<512xf32>>
        %moved = hlgpu.read %through : <tensor<512xf32>> -> tensor<512xf32>
        %b = hlgpu.read %last : <tensor<512xf32>> -> tensor<512xf32>
        %sum = arith.addf %moved, %b : tensor<512xf32>
        hl.store %sum, %y[%iteration] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// Both rings are read before the change of layout, so one copy follows its write and one ends the
// iteration. The first iterations' copies do not wait for the load that the loop starts from.
// CHECK-LABEL: @two_batches
hl.kernel @two_batches version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "two_batches" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK:     hl.load
      // CHECK-NOT: math.exp
      // CHECK:     hlgpu.commit
      // CHECK:     math.exp
      %loaded = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<512xf32>
      %start = math.exp %loaded : tensor<512xf32>
      %left = hlgpu.alloc slots 1 : <tensor<512xf32>>
      %right = hlgpu.alloc slots 1 : <tensor<512xf32>>
      // CHECK:      hlgpu.wait %[[LEFT:.*]], %[[RIGHT:.*]] pending
      // CHECK-NOT:  hlgpu.copy_async
      // CHECK:      hlgpu.write
      // CHECK:      hlgpu.copy_async {{.*}} to %[[RIGHT]]
      // CHECK-NEXT: hlgpu.read
      // CHECK:      hl.store
      // CHECK:      hlgpu.copy_async {{.*}} to %[[LEFT]]
      // CHECK-NEXT: hlgpu.commit
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %left width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %right width 1 : <f32, 1> -> <tensor<512xf32>>
        hlgpu.wait %left, %right pending 0 : !hlgpu.buffer<tensor<512xf32>>, !hlgpu.buffer<tensor<512xf32>>
        %a = hlgpu.read %left : <tensor<512xf32>> -> tensor<512xf32>
        %b = hlgpu.read %right : <tensor<512xf32>> -> tensor<512xf32>
        %product = arith.mulf %a, %b : tensor<512xf32>
        %through = hlgpu.alloc slots 1 : <tensor<512xf32>>
        hlgpu.write %product, %through : tensor<512xf32> -> <tensor<512xf32>>
        %moved = hlgpu.read %through : <tensor<512xf32>> -> tensor<512xf32>
        %sum = arith.addf %moved, %start : tensor<512xf32>
        hl.store %sum, %y[%iteration] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// A push that is in no loop need not wait for the loops before it.
// CHECK-LABEL: @after_a_loop
// CHECK: arith.addi
// CHECK: hlgpu.push
// CHECK: scf.for
// CHECK: hlgpu.pop
hl.kernel @after_a_loop version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "after_a_loop" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 1>}
      %begin = arith.addi %i, %j : i64
      hlgpu.push %x[%begin] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      %slot = hlgpu.pop %queue : <tensor<64xf32>>
    }
  }
}

// A role would take the pushes, so the loops ask for none.
// RUN: sed 's/stages = [0-9]/&, warp_specialize = false/' %S/../inputs/dots.mlir \
// RUN:   | tile-opt --to-swizzled=from=expanded --hlgpu-size-rings --hlgpu-insert-mma-waits \
// RUN:   --hlgpu-release-slots --hlgpu-pipeline-loops | FileCheck %s --check-prefix=DOTS

// The slots of the iteration before are released late in this one, so the pushes come last.
// DOTS-LABEL: @matmul
// DOTS:         scf.for %{{.*}} to %c2_i64
// DOTS-COUNT-2:   hlgpu.push {{.*}} if
// DOTS:         scf.for %[[ITERATION:.*]] = {{.*}} iter_args
// DOTS-NOT:       hlgpu.push
// DOTS-COUNT-2:   hlgpu.release
// DOTS:           %[[AHEAD:.*]] = arith.addi %[[ITERATION]], %c2_i64
// DOTS:           %[[EXISTS:.*]] = arith.cmpi slt, %[[AHEAD]]
// DOTS-COUNT-2:   hlgpu.push {{.*}} if %[[EXISTS]]

// DOTS-LABEL: @chained
// DOTS:     scf.for {{.*}} iter_args
// DOTS-NOT:   hlgpu.pop
// DOTS:       hlgpu.push {{.*}} if
// DOTS:       hlgpu.pop

!entry = tensor<i64>
#registers = #hlgpu.transport<registers>

hl.kernel @registers version 1 target <"sm_80"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %table = hl.tensor input "table" [%n] : <i64, 1>
  %y = hl.tensor output "y" [%n] : <i64, 1>

  // Each load runs one iteration ahead of its use, so the first runs two ahead.
  // CHECK-LABEL: "two_tables"
  // CHECK-COUNT-3: hl.load
  // CHECK:      scf.for %[[ITERATION:.*]] = {{.*}} iter_args(%[[VALUE:.*]] = %{{.*}}, %[[INDEX:.*]] = %{{[0-9]+}})
  // CHECK-NEXT:   %[[NEXT:.*]] = arith.addi %[[ITERATION]], %c1_i64
  // CHECK:        %[[CLAMPED:.*]] = arith.minsi %[[NEXT]]
  // CHECK-NEXT:   arith.addi %[[CLAMPED]], %c1_i64
  // CHECK:        %[[LATER_INDEX:.*]] = hl.load
  // CHECK-NEXT:   %[[AT:.*]] = hl.item %[[INDEX]]
  // CHECK-NEXT:   %[[LATER_VALUE:.*]] = hl.load %{{.*}}[%[[AT]]]
  // CHECK-NEXT:   hl.store %[[VALUE]]
  // CHECK-NEXT:   scf.yield %[[LATER_VALUE]], %[[LATER_INDEX]]
  hlgpu.launch "two_tables" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %index = hl.load %table[%iteration] dims [] extents [] {hlgpu.transport = #registers} : <i64, 1> -> !entry
        %at = hl.item %index : !entry
        %value = hl.load %table[%at] dims [] extents [] {hlgpu.transport = #registers} : <i64, 1> -> !entry
        hl.store %value, %y[%iteration] dims [] extents [] : !entry -> <i64, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}
