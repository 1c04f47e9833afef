// RUN: tile-opt %S/../inputs/dots.mlir --to-selected=from=expanded --hlgpu-buffer-stores \
// RUN:   | FileCheck %s --check-prefix=DOTS --implicit-check-not=hl.store
// DOTS-LABEL: @matmul
// DOTS:      %[[STAGED:.*]] = hlgpu.alloc slots 1 : <tensor<128x128xf32>>
// DOTS:      scf.for
// DOTS:        hlgpu.drain %[[STAGED]] :
// DOTS-NEXT:   hlgpu.write %{{.*}}, %[[STAGED]]
// DOTS-NEXT:   hlgpu.store_async %[[STAGED]]
// DOTS-NEXT: }
// DOTS-NEXT: hlgpu.drain %[[STAGED]]

// A store that is in no loop is drained only at the end.
// DOTS-LABEL: @chained
// DOTS-NOT:  hlgpu.drain
// DOTS:      hlgpu.store_async
// DOTS-NEXT: hlgpu.drain

// RUN: tile-opt %s --hlgpu-buffer-stores | FileCheck %s

#tma = #hlgpu.transport<tma>
!rows = tensor<8x64xf32>

hl.kernel @stores version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %c64 = arith.constant 64 : i64
  %y = hl.tensor output "y" [%n, %c64] {aligned_base} : <f32, 2>
  %tile = builtin.unrealized_conversion_cast to !rows
  // CHECK: ^bb0(%[[ROWS:[a-z0-9]+]]:
  hlgpu.launch "stores" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%rows: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // Every iteration stores to one place, and the last must win.
      // CHECK: hlgpu.drain %[[FIRST:[0-9]+]] {ordered}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hl.store %tile, %y[%c0, %c0] dims [0, 1] extents [%c8, %c64] {hlgpu.transport = #tma} : !rows -> <f32, 2>
      }
      // No two iterations store to one place, so none waits for the last one's store to land. This
      // loop takes over the buffer of the one before, as the pieces of a split loop do.
      // CHECK:      hlgpu.drain %[[FIRST]] :
      // CHECK-NEXT: hlgpu.write %{{.*}}, %[[FIRST]]
      // CHECK-NEXT: hlgpu.store_async %[[FIRST]], {{.*}} extents[%[[ROWS]], %c64
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c8 : i64
        hl.store %tile, %y[%begin, %c0] dims [0, 1] extents [%rows, %c64] {hlgpu.transport = #tma} : !rows -> <f32, 2>
      }
      // CHECK:      hl.store
      // CHECK-NEXT: hlgpu.drain %[[FIRST]] :
      hl.store %tile, %y[%c0, %c0] dims [0, 1] extents [%c8, %c64] : !rows -> <f32, 2>
    }
  }
}
