// A role would take the pushes, so the loops ask for none.
// RUN: sed 's/stages = [0-9]/&, warp_specialize = false/' %S/../inputs/products.mlir \
// RUN:   | tile-opt --to-swizzled=from=expanded --hlgpu-size-rings --hlgpu-overlap-products \
// RUN:   --hlgpu-push-ahead | FileCheck %s

// The slots of the iteration before are released late in this one, so the pushes come last.
// CHECK-LABEL: @matmul
// CHECK:         scf.for %{{.*}} to %c2_i64
// CHECK-COUNT-2:   hlgpu.push {{.*}} if
// CHECK:         scf.for %[[ITERATION:.*]] = {{.*}} iter_args
// CHECK-NOT:       hlgpu.push
// CHECK-COUNT-2:   hlgpu.release
// CHECK:           %[[AHEAD:.*]] = arith.addi %[[ITERATION]], %c2_i64
// CHECK:           %[[EXISTS:.*]] = arith.cmpi slt, %[[AHEAD]]
// CHECK-COUNT-2:   hlgpu.push {{.*}} if %[[EXISTS]]

// CHECK-LABEL: @chained
// CHECK:     scf.for {{.*}} iter_args
// CHECK-NOT:   hlgpu.pop
// CHECK:       hlgpu.push {{.*}} if
// CHECK:       hlgpu.pop

// RUN: tile-opt %s --hlgpu-push-ahead | FileCheck %s --check-prefix=AFTER
// AFTER: arith.addi
// AFTER: hlgpu.push
// AFTER: scf.for
// AFTER: hlgpu.pop
hl.kernel @after_a_loop version 1 target <"sm_100a"> stage pipelined {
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
