// RUN: tile-opt %s --hlgpu-lower-loops --verify-diagnostics --canonicalize --cse | FileCheck %s

// The first axis of the order varies fastest.
// CHECK-LABEL: @flat
hl.kernel @flat version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: %[[TILES:.*]] = arith.muli %[[M]], %c6_i64
  // CHECK: hlgpu.launch "flat_0" grid(%[[TILES]], %c1_i64, %c1_i64) warps 8 attributes {max_registers = 64
  // CHECK-NEXT: ^bb0(%[[CTA:[a-z0-9]+]]: i64
  // CHECK-DAG: %[[J:.*]] = arith.remui %[[CTA]], %c6_i64
  // CHECK-DAG: %[[REST:.*]] = arith.divui %[[CTA]], %c6_i64
  // CHECK: %[[I:.*]] = arith.minui %[[REST]],
  // CHECK: hl.store %{{.*}}, %[[X]][%[[I]], %[[J]]]
  hl.loop [%m, %c6] attributes {
      hl.launch = #hl.launch_config<warps = 8, max_registers = 64, order = [1, 0]>} {
  ^bb0(%i: i64, %j: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %j] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// CHECK-LABEL: @xyz
hl.kernel @xyz version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: grid(%[[M]], %c6_i64, %c1_i64)
  // CHECK-NEXT: ^bb0(%[[CTA:[a-z0-9]+]]: i64, %[[Y:[a-z0-9]+]]: i64
  // CHECK: hl.store %{{.*}}, %[[X]][%[[Y]], %[[CTA]]]
  hl.loop [%c6, %m] attributes {
      hl.launch = #hl.launch_config<warps = 4, pid_type = xyz, order = [1, 0]>} {
  ^bb0(%i: i64, %j: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %j] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// CHECK-LABEL: @xyz_that_may_not_fit
hl.kernel @xyz_that_may_not_fit version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: grid(%{{.*}}, %c1_i64, %c1_i64)
  // expected-remark @+1 {{pid_type is flat, not xyz}}
  hl.loop [%c6, %m] attributes {hl.launch = #hl.launch_config<warps = 4, pid_type = xyz>} {
  ^bb0(%i: i64, %j: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %j] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// Bands are 4 tiles of the first axis by all 6 of the second, and the last may be narrower.
// CHECK-LABEL: @grouped
hl.kernel @grouped version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: %[[BAND:.*]] = arith.divui %{{.*}}, %c24_i64
  // CHECK: %[[FIRST:.*]] = arith.muli %[[BAND]], %c4_i64
  // CHECK: %[[LEFT:.*]] = arith.subi %[[M]], %[[FIRST]]
  // CHECK: arith.minsi %[[LEFT]], %c4_i64
  // expected-remark @+1 {{pid_type is flat, not xyz}}
  hl.loop [%m, %c6] attributes {
      hl.launch = #hl.launch_config<warps = 4, pid_type = xyz, order = [0, 1], l2_grouping = 4>} {
  ^bb0(%i: i64, %j: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %j] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// CHECK-LABEL: @interleaved
hl.kernel @interleaved version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: %[[SMS:.*]] = hlgpu.sm_count
  // CHECK: %[[ROOM:.*]] = arith.muli %[[SMS]], %c2_i64
  // CHECK: %[[CTAS:.*]] = arith.minsi %[[M]], %[[ROOM]]
  // CHECK: grid(%[[CTAS]], %c1_i64, %c1_i64)
  // CHECK-NEXT: ^bb0(%[[CTA:[a-z0-9]+]]: i64
  // CHECK: %[[STEP:.*]] = hlgpu.grid_size
  // CHECK: scf.for %{{.*}} = %[[CTA]] to %[[M]] step %[[STEP]]
  // CHECK: } {hl.independent}
  hl.loop [%m] attributes {
      hl.launch = #hl.launch_config<warps = 4, pid_type = persistent_interleaved, sm_multiplier = 2>} {
  ^bb0(%i: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %c6] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// CHECK-LABEL: @blocked
hl.kernel @blocked version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size
  // CHECK: %[[X:.*]] = hl.tensor
  %m = hl.size "M"
  %x = hl.tensor output "x" [%m, %m] : <i64, 2>
  %c6 = arith.constant 6 : i64
  // CHECK: hlgpu.launch
  // CHECK-NEXT: ^bb0(%[[CTA:[a-z0-9]+]]: i64
  // CHECK: %[[START:.*]] = arith.muli %[[CTA]], %[[SHARE:.*]] :
  // CHECK: %[[FIRST:.*]] = arith.minsi %[[START]], %[[M]]
  // CHECK: %[[STOP:.*]] = arith.addi %[[FIRST]], %[[SHARE]]
  // CHECK: %[[END:.*]] = arith.minsi %[[STOP]], %[[M]]
  // CHECK: scf.for %{{.*}} = %[[FIRST]] to %[[END]] step %c1_i64
  hl.loop [%m] attributes {
      hl.launch = #hl.launch_config<warps = 4, pid_type = persistent_blocked>} {
  ^bb0(%i: i64):
    %tile = hl.splat %m : tensor<i64>
    hl.store %tile, %x[%i, %c6] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// CHECK-LABEL: @two_launches
hl.kernel @two_launches version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[M:.*]] = hl.size "M"
  // CHECK: %[[N:.*]] = hl.size "N"
  // CHECK-NOT: {{hl.launch = #hl.launch_config<warps = 4>}}
  %m = hl.size "M"
  %n = hl.size "N"
  %x = hl.tensor output "x" [%m, %n] : <i64, 2>
  %square = arith.cmpi eq, %m, %n : i64
  hl.require %square, "x must be square"
  %outside = hl.splat %m : tensor<i64>
  // CHECK: hlgpu.launch "two_launches_0"
  // CHECK: hl.splat %[[M]]
  hl.loop [%m] {
  ^bb0(%i: i64):
    hl.store %outside, %x[%i, %i] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
  // CHECK: hlgpu.launch "two_launches_1"
  // CHECK: %[[INIT:.*]] = hl.splat %[[M]]
  // CHECK: scf.for %{{.*}} = %c0_i64 to %[[M]] step %c1_i64 iter_args(%[[OUTER:.*]] = %[[INIT]])
  // CHECK: scf.for %{{.*}} = %c0_i64 to %[[N]] step %c1_i64 iter_args(%{{.*}} = %[[OUTER]])
  // CHECK: } {hl.loop = #hl.loop_config<stages = 3, unroll = 5>}
  // CHECK: } {hl.loop = #hl.loop_config<stages = 2, unroll = 4>}
  hl.loop [%m] {
  ^bb0(%i: i64):
    %last = hl.loop [%m, %n] carrying(%outside : tensor<i64>)
        attributes {hl.loops = [#hl.loop_config<stages = 2, unroll = 4>,
                                #hl.loop_config<stages = 3, unroll = 5>]} {
    ^bb0(%j: i64, %k: i64, %kept: tensor<i64>):
      %next = arith.muli %kept, %kept : tensor<i64>
      hl.yield %next : tensor<i64>
    }
    hl.store %last, %x[%i, %i] dims [] extents [] : tensor<i64> -> <i64, 2>
  }
}

// `hl::when` is an untuned loop of at most one iteration. Any other loop stays a loop.
// CHECK-LABEL: @conditions
hl.kernel @conditions version 1 target <"sm_100a"> stage bound {
  %m = hl.size "M"
  %x = hl.tensor inout "x" [%m] : <i64, 1>
  hl.loop [%m] {
  ^bb0(%i: i64):
    // CHECK:      %[[START:.*]] = hl.load
    // CHECK:      %[[HOLDS:.*]] = arith.cmpi ne
    // CHECK:      %[[EITHER:.*]] = scf.if %[[HOLDS]]
    // CHECK-NEXT:   hl.store %[[START]]
    // CHECK-NEXT:   %[[SQUARE:.*]] = arith.muli %[[START]], %[[START]]
    // CHECK-NEXT:   scf.yield %[[SQUARE]]
    // CHECK-NEXT: } else {
    // CHECK-NEXT:   scf.yield %[[START]]
    %start = hl.load %x[%i] dims [] extents [] : <i64, 1> -> tensor<i64>
    %item = hl.item %start : tensor<i64>
    %holds = arith.cmpi ne, %item, %m : i64
    %count = arith.extui %holds : i1 to i64
    %either = hl.loop [%count] carrying(%start : tensor<i64>) attributes {untuned} {
    ^bb0(%only: i64, %kept: tensor<i64>):
      hl.store %kept, %x[%only] dims [] extents [] : tensor<i64> -> <i64, 1>
      %square = arith.muli %kept, %kept : tensor<i64>
      hl.yield %square : tensor<i64>
    }
    // CHECK:      scf.for
    // CHECK-NEXT:   hl.store %[[EITHER]]
    hl.loop [%m] attributes {untuned} {
    ^bb0(%each: i64):
      hl.store %either, %x[%each] dims [] extents [] : tensor<i64> -> <i64, 1>
    }
  }
}
