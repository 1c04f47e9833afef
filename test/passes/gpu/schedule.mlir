// RUN: tile-opt %s --hlgpu-schedule | FileCheck %s

!tile = tensor<128xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32, 64]>>
// 128 registers a thread.
!huge = tensor<16384xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32, 64]>>
!buffer = !hlgpu.buffer<tensor<128xf32>>
!integers = tensor<128xi32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32, 64]>>
!indices = tensor<128xi64, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32, 64]>>
!counts = !hlgpu.buffer<tensor<128xi32>>

// CHECK-LABEL: @loads_go_first
hl.kernel @loads_go_first version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "loads_go_first" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.load
      // CHECK: hl.load
      // CHECK: hlgpu.issue_loads
      // CHECK: math.exp
      // CHECK: hl.store
      // CHECK: hl.store
      %a = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      %e = math.exp %a : !tile
      hl.store %e, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      %b = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %b, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @a_gather_waits_for_its_index_alone
hl.kernel @a_gather_waits_for_its_index_alone version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %at = hl.tensor input "at" [%n] : <i64, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "a_gather_waits_for_its_index_alone" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK:      hl.load
      // CHECK-NEXT: hl.load
      // CHECK-NEXT: hl.gather
      // CHECK-NEXT: hlgpu.issue_loads
      %index = hl.load %at[%i] dims [0] extents [%n] : <i64, 1> -> !indices
      %a = hl.gather %x[%i] dims [-1] extents [%n] indexed [0] by (%index : !indices) : <f32, 1> -> !tile
      %b = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      %sum = arith.addf %a, %b : !tile
      hl.store %sum, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @load_stays_after_a_store_to_its_tensor
hl.kernel @load_stays_after_a_store_to_its_tensor version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "load_stays_after_a_store_to_its_tensor" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.load
      // CHECK: hl.store
      // CHECK: hl.load
      // CHECK: hl.store
      %a = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %a, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      %b = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %b, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @writes_share_a_barrier
hl.kernel @writes_share_a_barrier version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "writes_share_a_barrier" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.write
      // CHECK: hlgpu.write
      // CHECK: hlgpu.read
      // CHECK: hlgpu.read
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      %0 = hlgpu.read %a : !buffer -> !tile
      hl.store %0, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      %b = hlgpu.alloc slots 1 : !buffer
      hlgpu.write %tile, %b : !tile -> !buffer
      %1 = hlgpu.read %b : !buffer -> !tile
      hl.store %1, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @arithmetic_waits_for_its_user
hl.kernel @arithmetic_waits_for_its_user version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "arithmetic_waits_for_its_user" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.store
      // CHECK: math.exp
      // CHECK: hl.store
      %a = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      %e = math.exp %a : !tile
      hl.store %a, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      hl.store %e, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @registers_bound_the_lead
hl.kernel @registers_bound_the_lead version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "registers_bound_the_lead" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.load
      // CHECK: hl.store
      // CHECK: hl.load
      // CHECK: hl.store
      %a = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !huge
      hl.store %a, %y[%i] dims [0] extents [%n] : !huge -> <f32, 1>
      %b = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !huge
      hl.store %b, %y[%i] dims [0] extents [%n] : !huge -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @no_access_crosses_a_loop
hl.kernel @no_access_crosses_a_loop version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "no_access_crosses_a_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.store
      // CHECK: scf.for
      // CHECK: }
      // CHECK: hl.load
      %tile = hl.splat %zero : !tile
      hl.store %tile, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      scf.for %iteration = %c0 to %n step %c1 : i64 {
      }
      %a = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %a, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// A sixth of the shared memory holds one of these, so the first is read before the next is written.
!large = tensor<8192xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [32, 64]>>
!room = !hlgpu.buffer<tensor<8192xf32>>
// CHECK-LABEL: @occupancy_bounds_the_writes
hl.kernel @occupancy_bounds_the_writes version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "crowded" grid(%n, %c1, %c1) warps 4 attributes {occupancy = 6} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.write
      // CHECK: hlgpu.read
      // CHECK: hlgpu.write
      // CHECK: hlgpu.read
      %tile = hl.splat %zero : !large
      %a = hlgpu.alloc slots 1 : !room
      hlgpu.write %tile, %a : !large -> !room
      %0 = hlgpu.read %a : !room -> !large
      hl.store %0, %y[%i] dims [0] extents [%n] : !large -> <f32, 1>
      %b = hlgpu.alloc slots 1 : !room
      hlgpu.write %tile, %b : !large -> !room
      %1 = hlgpu.read %b : !room -> !large
      hl.store %1, %y[%i] dims [0] extents [%n] : !large -> <f32, 1>
    }
  }
}

// The second ring is needed only after the change of layout. It is read once the arithmetic before
// that has been started.
// CHECK-LABEL: @an_early_read_fills_a_wait
hl.kernel @an_early_read_fills_a_wait version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "an_early_read_fills_a_wait" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK:      hlgpu.wait %[[FIRST:.*]], %[[SECOND:.*]] pending
      // CHECK-NEXT: hlgpu.read %[[FIRST]]
      // CHECK-NEXT: math.exp
      // CHECK-NEXT: %[[THROUGH:.*]] = hlgpu.alloc
      // CHECK-NEXT: hlgpu.read %[[SECOND]]
      // CHECK-NEXT: hlgpu.write
      // CHECK-NEXT: hlgpu.read %[[THROUGH]]
      %first = hlgpu.alloc slots 1 : !buffer
      %second = hlgpu.alloc slots 1 : !buffer
      hlgpu.wait %first, %second pending 0 : !buffer, !buffer
      %a = hlgpu.read %first : !buffer -> !tile
      %e = math.exp %a : !tile
      %through = hlgpu.alloc slots 1 : !buffer
      hlgpu.write %e, %through : !tile -> !buffer
      %moved = hlgpu.read %through : !buffer -> !tile
      %b = hlgpu.read %second : !buffer -> !tile
      %sum = arith.addf %moved, %b : !tile
      hl.store %sum, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// A count is a write too, so even an early read comes after it.
// CHECK-LABEL: @a_count_takes_a_round
hl.kernel @a_count_takes_a_round version 1 target <"sm_100a"> stage distributed {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0 : i32
  %y = hl.tensor output "y" [%n] : <i32, 1>
  hlgpu.launch "a_count_takes_a_round" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.write %{{.*}}, %[[COUNTS:[0-9]+]]
      // CHECK: hlgpu.count %[[COUNTS]]
      // CHECK: hlgpu.read %[[COUNTS]]
      %zeros = hl.splat %zero : !integers
      %counts = hlgpu.alloc slots 1 : !counts
      hlgpu.write %zeros, %counts : !integers -> !counts
      hlgpu.count %counts[%zeros] : !counts, !integers
      %a = hlgpu.read %counts : !counts -> !integers
      %through = hlgpu.alloc slots 1 : !counts
      hlgpu.write %zeros, %through : !integers -> !counts
      %b = hlgpu.read %through : !counts -> !integers
      %sum = arith.addi %a, %b : !integers
      hl.store %sum, %y[%i] dims [0] extents [%n] : !integers -> <i32, 1>
    }
  }
}
