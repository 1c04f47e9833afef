// RUN: tile-opt %s --hlgpu-lower-narrow | FileCheck %s --implicit-check-not=hl.narrow

// CHECK-LABEL: @a_box_stays_a_box
hl.kernel @a_box_stays_a_box version 1 target <"sm_100a"> stage launched {
  // CHECK: %[[N:.*]] = hl.size "N"
  // CHECK: %[[BEGIN:.*]] = hl.scalar "begin"
  // CHECK: %[[X:.*]] = hl.tensor
  %n = hl.size "N"
  %begin = hl.scalar "begin" : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  %c64 = arith.constant 64 : i64
  %part = hl.narrow %x axis 0 [%begin, %n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[OFFSET:.*]] = arith.addi %[[N]], %[[BEGIN]]
    // CHECK: %[[EXTENT:.*]] = arith.minsi
    // CHECK: %[[TILE:.*]] = hl.load %[[X]][%[[OFFSET]]] dims [0] extents[%[[EXTENT]]]
    %tile = hl.load %part[%n] dims [0] extents [%c64] : <f32, 1> -> tensor<64xf32>
    // CHECK: hl.store %[[TILE]], %[[X]]
    hl.store %tile, %part[%n] dims [0] extents [%c64] : tensor<64xf32> -> <f32, 1>
  }
}

// CHECK-LABEL: @offsets_that_may_be_negative
hl.kernel @offsets_that_may_be_negative version 1 target <"sm_100a"> stage launched {
  %n = hl.size "N"
  %any = hl.scalar "any" : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  %part = hl.narrow %x axis 0 [%n, %n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK: %[[INSIDE:.*]] = arith.cmpi sge
    // CHECK: %[[LOADED:.*]] = hl.load
    // CHECK: %[[TILE:.*]] = arith.select %[[INSIDE]], %[[LOADED]]
    %tile = hl.load %part[%any] dims [0] extents [%n] : <f32, 1> -> tensor<64xf32>
    // CHECK: %[[KEPT:.*]] = arith.cmpi sge
    // CHECK: hl.scatter %[[TILE]], {{.*}} if(%[[KEPT]] :
    hl.store %tile, %part[%any] dims [0] extents [%n] : tensor<64xf32> -> <f32, 1>
  }
}
