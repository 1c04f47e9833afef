// RUN: tile-opt %S/../inputs/dots.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   --hlgpu-insert-mma-waits --hlgpu-release-slots | FileCheck %s --check-prefix=DOTS

// Each iteration releases the slots of the one before, whose MMA it has just waited for.
// DOTS-LABEL: @matmul
// DOTS:      scf.for %[[ITERATION:.*]] = %c0_i64 to %[[ITERATIONS:[0-9]+]] {{.*}} iter_args
// DOTS:        hlgpu.mma wgmma[%[[A:[0-9]+]]] at %{{[0-9]+}}, [%[[B:[0-9]+]]]
// DOTS-NEXT:   hlgpu.mma_wait wgmma pending 1
// DOTS-NEXT:   %[[LATER:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATION]]
// DOTS-NEXT:   hlgpu.release %[[A]] after threads if %[[LATER]]
// DOTS:        hlgpu.release %[[B]] after threads if
// DOTS-NEXT:   scf.yield
// DOTS:      hlgpu.mma_wait wgmma pending 0
// DOTS-NEXT: %[[RAN:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATIONS]]
// DOTS-NEXT: hlgpu.release %[[A]] after threads if %[[RAN]]

// A slot outlives the last MMA that reads it. One that is popped in no loop is never released.
// DOTS-LABEL: @chained
// DOTS-NOT:  hlgpu.release
// DOTS:      hlgpu.mma wgmma[%{{[0-9]+}}], [%[[KEYS:[0-9]+]]]
// DOTS-NEXT: hlgpu.mma_wait wgmma pending 0
// DOTS-NEXT: hlgpu.release %[[KEYS]] after threads :
// DOTS-NOT:  hlgpu.release

// RUN: tile-opt %s --hlgpu-release-slots | FileCheck %s --implicit-check-not=hlgpu.release

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>
!operands = !hlgpu.buffer<tensor<128x128xf16>>
!accumulator = !hlgpu.buffer<tensor<128x128xf32>>

hl.kernel @slots version 1 target <"sm_100a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  %true = arith.constant true

  // These releases are put off, so that one fence can serve both.
  // CHECK-LABEL: "read_by_threads"
  // CHECK-COUNT-2: hl.store
  // CHECK-NEXT:    hlgpu.release %{{.*}} after threads
  // CHECK-NEXT:    hlgpu.release %{{.*}} after threads
  hlgpu.launch "read_by_threads" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    %second = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %queue : !slots
        %tile = hlgpu.read %queue[%slot] : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        %next = hlgpu.pop %second : !slots
        %other = hlgpu.read %second[%next] : !slots -> !row
        hl.store %other, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A push may wait for the slot, so no release is put off past one.
  // CHECK-LABEL: "before_a_push"
  // CHECK:      hl.store
  // CHECK-NEXT: hlgpu.release
  // CHECK-NEXT: hlgpu.push
  hlgpu.launch "before_a_push" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %queue : !slots
        %tile = hlgpu.read %queue[%slot] : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // The slot is released whether or not it is read.
  // CHECK-LABEL: "read_under_a_condition"
  // CHECK:      hl.store
  // CHECK-NEXT: }
  // CHECK-NEXT: hlgpu.release
  hlgpu.launch "read_under_a_condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %queue : !slots
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %tile = hlgpu.read %queue[%slot] : !slots -> !row
          hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // Nothing waits for this MMA, so the release follows its completion.
  // CHECK-LABEL: "mma_role"
  // CHECK:      hlgpu.tensor_mma[%[[OPERANDS:[0-9]+]]]
  // CHECK-NEXT: hlgpu.release %[[OPERANDS]] after mmas
  hlgpu.launch "mma_role" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "compute" to ["compute"] : !operands
    %acc = hlgpu.alloc slots 1 from "compute" to ["compute"] {tensor_memory} : !accumulator
    hlgpu.role "compute" warps 4 {
      %back = hlgpu.reserve %acc : !accumulator
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %a : !operands
        hlgpu.tensor_mma [%a] at %slot, [%a] at %slot, %acc at %back adds %true depth 128
            : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 3>}
      hlgpu.publish %acc after mmas : !accumulator
    }
  }
}
