// RUN: tile-opt %S/../inputs/products.mlir --to-selected=from=expanded --hlgpu-use-tma \
// RUN:   | FileCheck %s --check-prefix=DEFAULT --implicit-check-not=hl.load --implicit-check-not=hl.store
// DEFAULT-LABEL: @matmul
// DEFAULT:      %[[STAGED:.*]] = hlgpu.alloc slots 1 : <tensor<128x128xf32>>
// DEFAULT:      scf.for
// DEFAULT:        hlgpu.push {{.*}} to %[[QUEUE:[0-9]+]]
// DEFAULT-NEXT:   %[[SLOT:.*]] = hlgpu.pop %[[QUEUE]]
// DEFAULT-NEXT:   hlgpu.read %[[QUEUE]][%[[SLOT]]]
// DEFAULT:        hlgpu.drain %[[STAGED]] :
// DEFAULT-NEXT:   hlgpu.write %{{.*}}, %[[STAGED]]
// DEFAULT-NEXT:   hlgpu.store_async %[[STAGED]]
// DEFAULT-NEXT: }
// DEFAULT-NEXT: hlgpu.drain %[[STAGED]]

// RUN: tile-opt %s --hlgpu-use-tma --verify-diagnostics | FileCheck %s
// RUN: sed s/sm_100a/sm_80/ %s | tile-opt --hlgpu-use-tma 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OLD --implicit-check-not=hlgpu.push
// OLD: remark: this access to 'x' uses pointers, not a tensor descriptor: sm_80 has no TMA

#tma = #hl.access_config<indexing = tensor_descriptor>
!row = tensor<64xf32>

// CHECK-LABEL: @loops
hl.kernel @loops version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %y = hl.tensor output "y" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "loops" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // The last tile is ragged, but ends where the tensor does.
        // CHECK: hlgpu.push {{.*}} to %[[QUEUE:[0-9]+]]
        %begin = arith.muli %iteration, %c64 : i64
        %left = arith.subi %n, %begin : i64
        %extent = arith.minsi %left, %c64 : i64
        %tile = hl.load %x[%begin] dims [0] extents [%extent] {hl.access = #tma} : <f32, 1> -> !row
        // CHECK: hlgpu.drain {{.*}} {ordered}
        hl.store %tile, %y[%c0] dims [0] extents [%c64] {hl.access = #tma} : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.push {{.*}} to %[[QUEUE]]
        // CHECK: hlgpu.read
        %shares = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
        // This one may end sooner.
        // CHECK: %[[WHOLE:.*]] = hlgpu.read
        // CHECK: hl.mask %[[WHOLE]], %{{.*}} extents[%arg3]
        %short = hl.load %x[%c0] dims [0] extents [%iteration] {hl.access = #tma} : <f32, 1> -> !row
        // CHECK: hl.load
        %unasked = hl.load %x[%c0] dims [0] extents [%c64] : <f32, 1> -> !row
      } {hl.loop = #hl.loop_config<stages = 2>}
    }
  }
}

// CHECK-LABEL: @obstacles
// CHECK-NOT: hlgpu.alloc
hl.kernel @obstacles version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c66 = arith.constant 66 : i64
  %before = arith.constant -4 : i64
  %x = hl.tensor input "x" [%n, %c64] {aligned_base} : <f32, 2>
  %skewed = hl.tensor input "skewed" [%n, %c64] strides [%c66, %c1] {aligned_base} : <f32, 2>
  %deep = hl.tensor input "deep" [%n, %n, %n, %n, %n, %c64] {aligned_base} : <f32, 6>
  %empty = hl.tensor input "empty" [%c0] {aligned_base} : <f32, 1>
  %odd = hl.tensor output "odd" [%c66] {aligned_base} : <f32, 1>
  %y = hl.tensor inout "y" [%c64] {aligned_base} : <f32, 1>
  hlgpu.launch "obstacles" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{its tile does not run along the tensor's last dimension for 16 bytes}}
      %0 = hl.load %x[%c0, %c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tensor's strides are not known to be positive multiples of 16 bytes}}
      %wide = hl.load %skewed[%c0, %c0] dims [1] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tensor has more than 5 dimensions}}
      %1 = hl.load %deep[%i, %i, %i, %i, %i, %c0] dims [5] extents [%c64] {hl.access = #tma} : <f32, 6> -> !row
      // expected-remark @+1 {{its tensor is empty, or has a size above 2^30}}
      %2 = hl.load %empty[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
      // expected-remark @+1 {{its tensor's rows are not known to be multiples of 16 bytes}}
      hl.store %0, %odd[%c64] dims [0] extents [%c64] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{it is not known to start at a multiple of 16 bytes in its row}}
      %3 = hl.load %x[%i, %c1] dims [1] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tile may end inside the tensor before its block does}}
      hl.store %0, %y[%c0] dims [0] extents [%n] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{it may start at a negative index}}
      hl.store %0, %y[%before] dims [0] extents [%c64] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{the launch has another access to its tensor, and one of the two is a store}}
      %5 = hl.load %y[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
    }
  }
}

// CHECK-LABEL: @windows
hl.kernel @windows version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %c64 = arith.constant 64 : i64
  %before = arith.constant -4 : i64
  %x = hl.tensor input "x" [%n, %c64] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%n, %c64] {aligned_base} : <f32, 2>
  // CHECK: ^bb0(%[[ROWS:[a-z0-9]+]]:
  hlgpu.launch "windows" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%rows: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c8 : i64
        // TMA itself stops a tile that is ragged along an outer axis.
        // CHECK:      hlgpu.push {{.*}} extents[%[[ROWS]], %c64
        // CHECK-NEXT: hlgpu.pop
        // CHECK-NEXT: %[[TILE:.*]] = hlgpu.read
        %tile = hl.load %x[%begin, %c0] dims [0, 1] extents [%rows, %c64] {hl.access = #tma} : <f32, 2> -> tensor<8x64xf32>
        // No two iterations store to one place, so none waits for the last one's store to land.
        // CHECK:      hlgpu.drain %{{[0-9]+}} :
        // CHECK-NEXT: hlgpu.write %[[TILE]]
        // CHECK-NEXT: hlgpu.store_async {{.*}} extents[%[[ROWS]], %c64
        hl.store %tile, %y[%begin, %c0] dims [0, 1] extents [%rows, %c64] {hl.access = #tma} : tensor<8x64xf32> -> <f32, 2>
        // CHECK: hlgpu.push {{.*}} extents[%c8
        // CHECK: hl.mask
        %early = hl.load %x[%before, %c0] dims [0, 1] extents [%rows, %c64] {hl.access = #tma} : <f32, 2> -> tensor<8x64xf32>
      }
    }
  }
}
