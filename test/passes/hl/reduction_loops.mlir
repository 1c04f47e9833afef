// RUN: tile-opt %s --hl-bind-config --verify-diagnostics | FileCheck %s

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
    // expected-remark @+1 {{the axis of 50000 is not rolled into a loop: this would be loaded again}}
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
    // expected-remark @+1 {{not rolled into a loop: this needs the whole of it at once}}
    %part = hl.slice %row axis 0 from %i extent %n : tensor<50000xi64> -> tensor<4xi64>
  }
}
