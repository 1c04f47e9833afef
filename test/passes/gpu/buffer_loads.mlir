// RUN: tile-opt %s --to-planned=from=expanded --hlgpu-lower-dots --hlgpu-buffer-loads \
// RUN:   --verify-diagnostics | FileCheck %s

#tma = #hl.access_config<indexing = tensor_descriptor>
!row = tensor<64xf32>

// CHECK-LABEL: @aligned
hl.kernel @aligned version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "aligned" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[RING:.*]] = hlgpu.alloc slots 1 : <tensor<512xf32>>
      // CHECK: scf.for
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: %[[BEGIN:.*]] = arith.muli
        // CHECK: hlgpu.copy_async %{{.*}}[%[[BEGIN]]] {{.*}} to %[[RING]] width 4
        // CHECK-NEXT: %[[TILE:.*]] = hlgpu.read %[[RING]]
        // CHECK-NEXT: hl.store %[[TILE]]
        %begin = arith.muli %iteration, %c512 : i64
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        hl.store %tile, %y[%begin] dims [0] extents [%c512] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @eviction_policy
hl.kernel @eviction_policy version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "eviction_policy" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.copy_async
        // expected-remark @+1 {{this load is prefetched, so its eviction policy has no effect}}
        %tile = hl.load %x[%c0] dims [0] extents [%c512] evict last : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @loops
hl.kernel @loops version 1 target <"sm_100a"> stage expanded {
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
        hl.store %tile, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.push {{.*}} to %[[QUEUE]]
        // CHECK: hlgpu.read
        %shares = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
        // This one may end sooner.
        // CHECK: %[[WHOLE:.*]] = hlgpu.read
        // CHECK: hl.mask %[[WHOLE]], %{{.*}} extents[%arg3]
        %short = hl.load %x[%c0] dims [0] extents [%iteration] {hl.access = #tma} : <f32, 1> -> !row
        %sum = arith.addf %shares, %short : !row
        hl.store %sum, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
    }
  }
}

// CHECK-LABEL: @windows
hl.kernel @windows version 1 target <"sm_100a"> stage expanded {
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
        hl.store %tile, %y[%begin, %c0] dims [0, 1] extents [%rows, %c64] : tensor<8x64xf32> -> <f32, 2>
        // CHECK: hlgpu.push {{.*}} extents[%c8
        // CHECK: hl.mask
        %early = hl.load %x[%before, %c0] dims [0, 1] extents [%rows, %c64] {hl.access = #tma} : <f32, 2> -> tensor<8x64xf32>
        hl.store %early, %y[%begin, %c0] dims [0, 1] extents [%rows, %c64] : tensor<8x64xf32> -> <f32, 2>
      }
    }
  }
}

hl.kernel @placement version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  %indices = builtin.unrealized_conversion_cast to tensor<64xi64>

  // CHECK-LABEL: "gather"
  // CHECK: hlgpu.copy_async {{.*}} indexed [0] by({{.*}} to %[[RING:[0-9]+]] width 1
  // CHECK: hlgpu.read %[[RING]]
  hlgpu.launch "gather" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %row = hl.gather %x[%c0] dims [-1] extents [%c64] indexed [0] by (%indices : tensor<64xi64>)
            : <f32, 1> -> !row
        hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A queue has one depth, so these loops cannot share one.
  // CHECK-LABEL: "unlike_loops"
  // CHECK:     hlgpu.push {{.*}} to %[[QUEUE:[0-9]+]] :
  // CHECK-NOT: to %[[QUEUE]] :
  // CHECK:     hlgpu.pop
  // CHECK-NOT: to %[[QUEUE]] :
  hlgpu.launch "unlike_loops" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %row = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
        hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %row = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
        hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "foreseen_condition"
  // CHECK: scf.if
  // CHECK: hlgpu.push
  hlgpu.launch "foreseen_condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        scf.if %holds {
          %row = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
          hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // The tile is copied whatever the condition, and read only if it holds.
  // CHECK-LABEL: "unforeseen_condition"
  // CHECK:      hlgpu.push
  // CHECK-NEXT: hlgpu.pop
  // CHECK-NEXT: scf.if
  // CHECK-NEXT:   hlgpu.read
  hlgpu.launch "unforeseen_condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%carried = %c0) -> i64 : i64 {
        %holds = arith.cmpi ne, %carried, %i : i64
        scf.if %holds {
          %row = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
          hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
        }
        %next = arith.addi %carried, %iteration : i64
        scf.yield %next : i64
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @other_tensors
hl.kernel @other_tensors version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %w = hl.tensor input "w" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "other_tensors" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.push {{.*}} to %[[QUEUE:[0-9]+]]
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %tile = hl.load %x[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 2>}
      scf.for %outer = %c0 to %n step %c1 : i64 {
        scf.for %inner = %c0 to %n step %c1 : i64 {
          // A later loop takes the queue over, whatever it loads and however deep it lies. But two
          // loads of one loop never share.
          // CHECK:     hlgpu.push {{.*}} to %[[QUEUE]]
          // CHECK-NOT: to %[[QUEUE]]
          %first = hl.load %w[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
          %second = hl.load %x[%c64] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
          %sum = arith.addf %first, %second : !row
          hl.store %sum, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
        } {hl.loop = #hl.loop_config<stages = 2>}
      } {hl.loop = #hl.loop_config<stages = 2>}
    }
  }
}
