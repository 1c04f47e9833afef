// RUN: tile-opt %s --hlgpu-pad-tiles | FileCheck %s

// CHECK-LABEL: @accesses_stop_at_the_true_size
hl.kernel @accesses_stop_at_the_true_size version 1 target <"sm_100a"> stage launched {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[READ:.*]] = arith.minsi %{{.*}}, %c100_i64
    // CHECK: hl.load {{.*}} extents[%[[READ]]] : <f32, 1> -> tensor<128xf32>
    %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<100xf32>
    // CHECK: hl.loop{{.*}} : tensor<128xf32>)
    // CHECK-NEXT: ^bb0({{.*}}: tensor<128xf32>)
    %last = hl.loop [%n] carrying(%tile : tensor<100xf32>) {
    ^bb0(%j: i64, %kept: tensor<100xf32>):
      hl.yield %kept : tensor<100xf32>
    }
    // CHECK: %[[WRITTEN:.*]] = arith.minsi %{{.*}}, %c100_i64
    // CHECK: hl.store {{.*}} extents[%[[WRITTEN]]] : tensor<128xf32>
    hl.store %last, %x[%i] dims [0] extents [%n] : tensor<100xf32> -> <f32, 1>
  }
}

// CHECK-LABEL: @reductions
hl.kernel @reductions version 1 target <"sm_100a"> stage launched {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %c100 = arith.constant 100 : i64
  hl.loop [%n] {
  ^bb0(%i: i64):
    // A load has zeroed its padding, which suits a sum.
    // CHECK: %[[TILE:.*]] = hl.load
    // CHECK: hl.reduce sum %[[TILE]] axis 0 extent %c128_i64
    %tile = hl.load %x[%i] dims [0] extents [%c100] : <f32, 1> -> tensor<100xf32>
    %0 = hl.reduce sum %tile axis 0 extent %c100 : tensor<100xf32> -> tensor<f32>

    // It does not suit a maximum, which needs -inf.
    // CHECK: %[[LEAST:.*]] = arith.constant 0xFF800000 : f32
    // CHECK: %[[FILL:.*]] = hl.splat %[[LEAST]]
    // CHECK: %[[MASKED:.*]] = hl.mask %[[TILE]], %[[FILL]] extents[%c100_i64]
    // CHECK: hl.reduce max %[[MASKED]]
    %1 = hl.reduce max %tile axis 0 extent %c100 : tensor<100xf32> -> tensor<f32>

    // exp(0) is not zero.
    // CHECK: %[[EXP:.*]] = math.exp
    // CHECK: arith.constant 0.0{{0*}}e+00 : f32
    // CHECK: %[[MASKED:.*]] = hl.mask %[[EXP]],
    // CHECK: hl.reduce sum %[[MASKED]]
    %exp = math.exp %tile : tensor<100xf32>
    %2 = hl.reduce sum %exp axis 0 extent %c100 : tensor<100xf32> -> tensor<f32>

    // The load has zeroed fewer lanes than this sum leaves out.
    // CHECK: %[[MASKED:.*]] = hl.mask %[[TILE]],
    // CHECK: hl.reduce sum %[[MASKED]]
    %3 = hl.reduce sum %tile axis 0 extent %n : tensor<100xf32> -> tensor<f32>

    // CHECK: arith.constant 9223372036854775807 : i64
    // CHECK: %[[MASKED:.*]] = hl.mask
    // CHECK: hl.reduce min %[[MASKED]]
    %index = hl.index %i, %c100 : tensor<100xi64>
    %4 = hl.reduce min %index axis 0 extent %c100 : tensor<100xi64> -> tensor<i64>

    // There is no padding here.
    // CHECK: %[[WHOLE:.*]] = hl.index
    // CHECK: hl.reduce max %[[WHOLE]]
    %whole = hl.index %i, %c100 : tensor<64xi64>
    %5 = hl.reduce max %whole axis 0 extent %c100 : tensor<64xi64> -> tensor<i64>
  }
}

// CHECK-LABEL: @dots
hl.kernel @dots version 1 target <"sm_100a"> stage launched {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n, %n] : <f32, 2>
  %c100 = arith.constant 100 : i64
  %zero = arith.constant 0.0 : f32
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[A:.*]] = hl.load
    // CHECK: %[[B:.*]] = hl.transpose
    // CHECK: hl.dot %[[A]], %[[B]], %{{.*}} extent %c100_i64{{.*}} : tensor<16x128xf32>, tensor<128x16xf32>
    %acc = hl.splat %zero : tensor<16x16xf32>
    %a = hl.load %x[%i, %i] dims [0, 1] extents [%n, %c100] : <f32, 2> -> tensor<16x100xf32>
    %b = hl.transpose %a [1, 0] : tensor<16x100xf32> -> tensor<100x16xf32>
    %0 = hl.dot %a, %b, %acc extent %c100 : tensor<16x100xf32>, tensor<100x16xf32> -> tensor<16x16xf32>

    // A run-time extent moves into masks on both sides, since zero times a NaN is a NaN. They go
    // before a transpose, which an MMA can then still read from shared memory.
    // CHECK: %[[DEPTH:.*]] = arith.minsi
    // CHECK: %[[LHS:.*]] = hl.mask %[[A]], %{{.*}} extents[%c16_i64{{.*}}, %[[DEPTH]]]
    // CHECK: %[[UNDER:.*]] = hl.mask %[[A]], %{{.*}} extents[%c16_i64{{.*}}, %[[DEPTH]]]
    // CHECK: %[[RHS:.*]] = hl.transpose %[[UNDER]]
    // CHECK: hl.dot %[[LHS]], %[[RHS]], %{{.*}} extent %c100_i64
    %1 = hl.dot %a, %b, %acc extent %n : tensor<16x100xf32>, tensor<100x16xf32> -> tensor<16x16xf32>

    // A mask goes before a rounding, which can then still pack its results in pairs.
    // CHECK: %[[WEIGHTS:.*]] = math.exp
    // CHECK: %[[CLEAN:.*]] = hl.mask %[[WEIGHTS]], {{.*}} : tensor<16x128xf32>
    // CHECK-NEXT: %[[ROUNDED:.*]] = arith.truncf %[[CLEAN]]
    // CHECK-NOT: hl.mask
    // CHECK: hl.dot %[[ROUNDED]]
    %weights = math.exp %a : tensor<16x100xf32>
    %rounded = arith.truncf %weights : tensor<16x100xf32> to tensor<16x100xbf16>
    %values = arith.truncf %b : tensor<100x16xf32> to tensor<100x16xbf16>
    %2 = hl.dot %rounded, %values, %acc extent %c100 : tensor<16x100xbf16>, tensor<100x16xbf16> -> tensor<16x16xf32>
  }
}
