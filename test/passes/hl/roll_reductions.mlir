// RUN: tile-opt %s --hl-bind-config --hl-roll-reductions --verify-diagnostics | \
// RUN:   FileCheck %s --implicit-check-not=hl.rolled --implicit-check-not="array<i1"

// Binding only makes the plan, so the reference evaluator sees the axis whole.
// RUN: tile-opt %s --hl-bind-config | FileCheck %s --check-prefix=BOUND --implicit-check-not=untuned
// BOUND: hl.rolled = [#hl.rolled_axis<length = 50000, piece = 8192>]
// BOUND: hl.reduce max {{.*}} : tensor<50000xf32>

// CHECK-LABEL: @a_long_row
// CHECK-SAME: reduction_loops\22:[8192]
hl.kernel @a_long_row version 1 {
  %c0 = arith.constant 0 : i64
  %n = arith.constant 50000 : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK-NOT: tensor<50000
    // CHECK: hl.loop[%c7_i64] carrying({{.*}} : tensor<f32>) attributes {untuned}
    // CHECK: hl.load {{.*}} -> tensor<8192xf32>
    // CHECK: hl.reduce max
    // CHECK: arith.maximumf
    %row = hl.load %x[%c0] dims [0] extents [%n] : <f32, 1> -> tensor<50000xf32>
    %peak = hl.reduce max %row axis 0 extent %n : tensor<50000xf32> -> tensor<f32>
    // The last loop may overwrite the row, since it has loaded each piece by then.
    // CHECK: hl.loop[%c7_i64{{.*}}] attributes {untuned}
    // CHECK: hl.load
    // CHECK: hl.store {{.*}} : tensor<8192xf32>
    %negated = arith.negf %row : tensor<50000xf32>
    hl.store %negated, %x[%c0] dims [0] extents [%n] : tensor<50000xf32> -> <f32, 1>
  }
}

hl.kernel @overwritten version 1 {
  %n = arith.constant 50000 : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-warning @+1 {{the axis of 50000 is not rolled into a loop: this would be loaded again}}
    %row = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<50000xf32>
    hl.store %row, %x[%i] dims [0] extents [%n] : tensor<50000xf32> -> <f32, 1>
    %peak = hl.reduce max %row axis 0 extent %n : tensor<50000xf32> -> tensor<f32>
  }
}

hl.kernel @sliced version 1 {
  %n = arith.constant 50000 : i64
  hl.loop [%n] {
  ^bb0(%i: i64):
    %row = hl.index %i, %n : tensor<50000xi64>
    %peak = hl.reduce max %row axis 0 extent %n : tensor<50000xi64> -> tensor<i64>
    // expected-warning @+1 {{not rolled into a loop: this needs the whole of it at once}}
    %part = hl.slice %row axis 0 from %i extent %n : tensor<50000xi64> -> tensor<4xi64>
  }
}

// A block that happens to be as long as the rolled axis is left alone.
// CHECK-LABEL: @block_of_the_same_length
// BOUND-LABEL: @block_of_the_same_length
hl.kernel @block_of_the_same_length version 1 {
  %n = arith.constant 40000 : i64
  %block = hl.block 0 of %n least 40000
  hl.loop [%n] {
  ^bb0(%i: i64):
    // BOUND: tensor<40000xi64, array<i1: true>>
    // CHECK: hl.index {{.*}} : tensor<40000xi64>
    // CHECK: hl.reduce min {{.*}} : tensor<40000xi64>
    %lanes = hl.index %i, %block : tensor<?xi64, #hl.blocks<0>>
    %least = hl.reduce min %lanes axis 0 extent %block : tensor<?xi64, #hl.blocks<0>> -> tensor<i64>
    // CHECK: hl.reduce max {{.*}} : tensor<8192xi64>
    %row = hl.index %i, %n : tensor<40000xi64>
    %peak = hl.reduce max %row axis 0 extent %n : tensor<40000xi64> -> tensor<i64>
  }
}
