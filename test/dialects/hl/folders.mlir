// RUN: tile-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @broadcast_to_the_same_shape
hl.kernel @broadcast_to_the_same_shape version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[TILE:.*]] = hl.load
    // CHECK-NEXT: hl.store %[[TILE]],
    %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<8xf32>
    %same = hl.broadcast %tile : tensor<8xf32> -> tensor<8xf32>
    hl.store %same, %x[%i] dims [0] extents [%n] : tensor<8xf32> -> <f32, 1>
  }
}

// Only a mask that is sure to cover the whole tile goes.
// CHECK-LABEL: @masks
hl.kernel @masks version 1 {
  %n = hl.size "N"
  %x = hl.tensor output "x" [%n] : <i64, 1>
  %c7 = arith.constant 7 : i64
  %c8 = arith.constant 8 : i64
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[TILE:.*]] = hl.index
    // CHECK: %[[SHORT:.*]] = hl.mask %[[TILE]], %{{.*}} extents[%c7_i64]
    // CHECK-NEXT: %[[UNKNOWN:.*]] = hl.mask %[[SHORT]],
    // CHECK-NEXT: hl.store %[[UNKNOWN]],
    %tile = hl.index %i, %c8 : tensor<8xi64>
    %other = hl.splat %n : tensor<8xi64>
    %whole = hl.mask %tile, %other extents [%c8] : tensor<8xi64>
    %short = hl.mask %whole, %other extents [%c7] : tensor<8xi64>
    %unknown = hl.mask %short, %other extents [%n] : tensor<8xi64>
    hl.store %unknown, %x[%i] dims [0] extents [%n] : tensor<8xi64> -> <i64, 1>

    // CHECK: hl.mask {{.*}} extents[%c8_i64] : tensor<?xi64
    %tuned = hl.index %i, %c8 : tensor<?xi64, #hl.blocks<0>>
    %rest = hl.splat %n : tensor<?xi64, #hl.blocks<0>>
    %unbound = hl.mask %tuned, %rest extents [%c8] : tensor<?xi64, #hl.blocks<0>>
    hl.store %unbound, %x[%i] dims [0] extents [%n] : tensor<?xi64, #hl.blocks<0>> -> <i64, 1>
  }
}

// CHECK-LABEL: @dense_constant
hl.kernel @dense_constant version 1 {
  %n = hl.size "N"
  %x = hl.tensor output "x" [%n] : <i64, 1>
  // CHECK-NOT: dense<
  // CHECK: hl.loop
  // CHECK: %[[ZEROS:.*]] = hl.splat %c0_i64 : tensor<8xi64>
  // CHECK-NEXT: hl.store %[[ZEROS]],
  hl.loop [%n] {
  ^bb0(%i: i64):
    %tile = hl.index %i, %n : tensor<8xi64>
    %zeros = arith.subi %tile, %tile : tensor<8xi64>
    hl.store %zeros, %x[%i] dims [0] extents [%n] : tensor<8xi64> -> <i64, 1>
  }
}

// A sum would round differently in the narrow type.
// CHECK-LABEL: @extremes_come_before_widening
hl.kernel @extremes_come_before_widening version 1 {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <bf16, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[TILE:.*]] = hl.load
    // CHECK: %[[WIDE:.*]] = arith.extf %[[TILE]]
    // CHECK: %[[SIZES:.*]] = math.absf %[[TILE]]
    // CHECK: %[[MOST:.*]] = hl.reduce max %[[SIZES]] {{.*}} -> tensor<bf16>
    // CHECK: arith.extf %[[MOST]]
    // CHECK: hl.reduce sum %[[WIDE]]
    %tile = hl.load %x[%i] dims [0] extents [%n] : <bf16, 1> -> tensor<8xbf16>
    %wide = arith.extf %tile : tensor<8xbf16> to tensor<8xf32>
    %sizes = math.absf %wide : tensor<8xf32>
    %most = hl.reduce max %sizes axis 0 extent %n : tensor<8xf32> -> tensor<f32>
    %sum = hl.reduce sum %wide axis 0 extent %n : tensor<8xf32> -> tensor<f32>
    %both = arith.addf %most, %sum : tensor<f32>
    hl.store %both, %y[%i] dims [] extents [] : tensor<f32> -> <f32, 1>
  }
}
