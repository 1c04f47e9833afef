// RUN: tile-opt %s --hl-fuse-fma | FileCheck %s --implicit-check-not=math.fma

hl.kernel @k version 1 target <"sm_100a"> stage bound {
  // CHECK: %[[A:.*]] = hl.scalar "a"
  // CHECK: %[[B:.*]] = hl.scalar "b"
  // CHECK: %[[C:.*]] = hl.scalar "c"
  %a = hl.scalar "a" : f32
  %b = hl.scalar "b" : f32
  %c = hl.scalar "c" : f32

  // CHECK-NEXT: math.fma %[[A]], %[[B]], %[[C]]
  %0 = arith.mulf %a, %b : f32
  %sum = arith.addf %c, %0 : f32

  // CHECK-NEXT: %[[MINUS_A:.*]] = arith.negf %[[A]]
  // CHECK-NEXT: math.fma %[[MINUS_A]], %[[B]], %[[C]]
  %1 = arith.mulf %a, %b : f32
  %less_the_product = arith.subf %c, %1 : f32

  // CHECK-NEXT: %[[MINUS_C:.*]] = arith.negf %[[C]]
  // CHECK-NEXT: math.fma %[[A]], %[[B]], %[[MINUS_C]]
  %2 = arith.mulf %a, %b : f32
  %less_the_term = arith.subf %2, %c : f32

  // Another use would see a different value.
  // CHECK-NEXT: arith.mulf
  %shared = arith.mulf %a, %b : f32
  %most = arith.maximumf %shared, %c : f32
  %difference = arith.subf %shared, %most : f32

  // CHECK: arith.mulf {{.*}} : f16
  %half = hl.scalar "half" : f16
  %3 = arith.mulf %half, %half : f16
  %narrow = arith.addf %3, %half : f16
}
