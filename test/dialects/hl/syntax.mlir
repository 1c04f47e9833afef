// Every op, attribute and type survives printing, in its own form and in the generic one.
// RUN: tile-opt %s | tile-opt | FileCheck %s
// RUN: tile-opt %s --mlir-print-op-generic | tile-opt | FileCheck %s

// CHECK-LABEL: hl.kernel @signature version 1 options {dtype = "f32"} {
hl.kernel @signature version 1 options {dtype = "f32"} {
  // CHECK-NEXT: %[[T:.*]] = hl.size "T"{{$}}
  // CHECK-NEXT: %[[K:.*]] = hl.size "K" = 64
  %t = hl.size "T"
  %k = hl.size "K" = 64
  // CHECK-NEXT: %[[X:.*]] = hl.tensor input "x" [%[[T]], %[[K]]] : <f32, 2>
  // CHECK-NEXT: hl.tensor output "y" [%[[T]]] {aligned_base, aligned_rows} : <bf16, 1>
  // CHECK-NEXT: hl.tensor inout "flag" [] : <i1, 0>
  %x = hl.tensor input "x" [%t, %k] : <f32, 2>
  %y = hl.tensor output "y" [%t] {aligned_base, aligned_rows} : <bf16, 1>
  %flag = hl.tensor inout "flag" [] : <i1, 0>
  // CHECK-NEXT: %[[S:.*]] = hl.scalar "scale" : f32
  %scale = hl.scalar "scale" : f32
  // CHECK: hl.require %{{.*}}, "T must be at least K"
  %enough = arith.cmpi sge, %t, %k : i64
  hl.require %enough, "T must be at least K"
  // CHECK-NEXT: hl.sample %[[S]] normal(%[[S]], %[[S]]) : f32
  // CHECK-NEXT: hl.sample %[[X]] uniform(%[[S]], %[[S]]) {sum_axis = 1 : i64, sum_period = 64 : i64} : !hl.tensor<f32, 2>
  hl.sample %scale normal(%scale, %scale) : f32
  hl.sample %x uniform(%scale, %scale) {sum_axis = 1, sum_period = 64} : !hl.tensor<f32, 2>
  // CHECK-NEXT: hl.view %[[X]] [%[[K]], %[[T]]] {aligned_rows} : <f32, 2> -> <f32, 2>
  %view = hl.view %x [%k, %t] {aligned_rows} : <f32, 2> -> <f32, 2>
}

// CHECK-LABEL: hl.kernel @loops version 1 {
hl.kernel @loops version 1 {
  // CHECK-NEXT: %[[N:.*]] = hl.size
  // CHECK-NEXT: %[[B:.*]] = hl.block 0 of %[[N]]
  %n = hl.size "N"
  %block = hl.block 0 of %n
  // CHECK-NEXT: hl.loop[%[[N]], %[[B]]] {
  // CHECK-NEXT: ^bb0(%[[I:.*]]: i64, %[[J:.*]]: i64):
  hl.loop [%n, %block] {
  ^bb0(%i: i64, %j: i64):
    // CHECK-NEXT: %[[TILE:.*]] = hl.splat %[[I]] : tensor<?x8x?xi64, #hl.blocks<2, 0>>
    %tile = hl.splat %i : tensor<?x8x?xi64, #hl.blocks<2, 0>>
    // CHECK-NEXT: :2 = hl.loop[%[[J]]] carrying(%[[I]], %[[TILE]] : i64, tensor<?x8x?xi64, #hl.blocks<2, 0>>) {
    // CHECK-NEXT: ^bb0(%[[ITERATION:.*]]: i64, %{{.*}}: i64, %[[KEPT:.*]]: tensor
    // CHECK-NEXT: hl.yield %[[ITERATION]], %[[KEPT]] : i64, tensor<?x8x?xi64, #hl.blocks<2, 0>>
    %last:2 = hl.loop [%j] carrying(%i, %tile : i64, tensor<?x8x?xi64, #hl.blocks<2, 0>>) {
    ^bb0(%iteration: i64, %previous: i64, %kept: tensor<?x8x?xi64, #hl.blocks<2, 0>>):
      hl.yield %iteration, %kept : i64, tensor<?x8x?xi64, #hl.blocks<2, 0>>
    }
  }
}

// CHECK-LABEL: hl.kernel @accesses
hl.kernel @accesses version 1 {
  // CHECK-NEXT: %[[N:.*]] = hl.size
  // CHECK-NEXT: %[[X:.*]] = hl.tensor
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f16, 2>
  // CHECK: ^bb0(%[[I:.*]]: i64):
  hl.loop [%n] {
  ^bb0(%i: i64):
    // CHECK-NEXT: %[[ROW:.*]] = hl.load %[[X]][%[[I]], %[[N]]] dims [1] extents[%[[N]]] : <f16, 2> -> tensor<100xf16>
    %row = hl.load %x[%i, %n] dims [1] extents [%n] : <f16, 2> -> tensor<100xf16>
    // CHECK-NEXT: dims [] extents[] evict first {number = 1 : i64} : <f16, 2> -> tensor<f16>
    %one = hl.load %x[%i, %i] dims [] extents [] evict first {number = 1} : <f16, 2> -> tensor<f16>
    // CHECK-NEXT: dims [0, 1] extents[%[[I]], %[[N]]] evict last : <f16, 2> -> tensor<4x8xf16>
    %box = hl.load %x[%i, %i] dims [0, 1] extents [%i, %n] evict last : <f16, 2> -> tensor<4x8xf16>
    // CHECK-NEXT: hl.store %[[ROW]], %[[X]][%[[N]], %[[I]]] dims [0] extents[%[[I]]] : tensor<100xf16> -> <f16, 2>
    hl.store %row, %x[%n, %i] dims [0] extents [%i] : tensor<100xf16> -> <f16, 2>
  }
}

// CHECK-LABEL: hl.kernel @tiles
hl.kernel @tiles version 1 {
  // CHECK-NEXT: %[[N:.*]] = hl.size "N"
  // CHECK-NEXT: %[[M:.*]] = hl.size "M"
  %n = hl.size "N"
  %m = hl.size "M"
  // CHECK-NEXT: %[[I:.*]] = hl.index %[[N]], %[[M]] : tensor<8xi64>
  // CHECK-NEXT: %[[C:.*]] = hl.reshape %[[I]] : tensor<8xi64> -> tensor<8x1xi64>
  // CHECK-NEXT: %[[W:.*]] = hl.broadcast %[[C]] : tensor<8x1xi64> -> tensor<8x8xi64>
  // CHECK-NEXT: %[[F:.*]] = hl.transpose %[[W]] [1, 0] : tensor<8x8xi64> -> tensor<8x8xi64>
  // CHECK-NEXT: hl.mask %[[W]], %[[F]] extents[%[[N]], %[[M]]] : tensor<8x8xi64>
  %index = hl.index %n, %m : tensor<8xi64>
  %column = hl.reshape %index : tensor<8xi64> -> tensor<8x1xi64>
  %wide = hl.broadcast %column : tensor<8x1xi64> -> tensor<8x8xi64>
  %flipped = hl.transpose %wide [1, 0] : tensor<8x8xi64> -> tensor<8x8xi64>
  %masked = hl.mask %wide, %flipped extents [%n, %m] : tensor<8x8xi64>
  // CHECK-NEXT: hl.reduce sum %[[W]] axis 1 extent %[[N]] : tensor<8x8xi64> -> tensor<8xi64>
  // CHECK-NEXT: hl.reduce max %[[W]] axis 0
  // CHECK-NEXT: %[[L:.*]] = hl.reduce min %[[I]] axis 0 extent %[[M]] : tensor<8xi64> -> tensor<i64>
  // CHECK-NEXT: hl.item %[[L]] : tensor<i64>
  %sums = hl.reduce sum %wide axis 1 extent %n : tensor<8x8xi64> -> tensor<8xi64>
  %most = hl.reduce max %wide axis 0 extent %n : tensor<8x8xi64> -> tensor<8xi64>
  %least = hl.reduce min %index axis 0 extent %m : tensor<8xi64> -> tensor<i64>
  %item = hl.item %least : tensor<i64>
  // CHECK-NEXT: %[[A:.*]] = arith.sitofp
  // CHECK-NEXT: hl.dot %[[A]], %[[A]], %[[A]] extent %[[N]] : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  // CHECK-NEXT: precision ieee :
  // CHECK-NEXT: precision tf32x3 :
  // CHECK-NEXT: precision bf16x3 :
  // CHECK-NEXT: precision tf32 :
  %a = arith.sitofp %wide : tensor<8x8xi64> to tensor<8x8xf32>
  %0 = hl.dot %a, %a, %a extent %n : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  %1 = hl.dot %a, %a, %a extent %n precision ieee : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  %2 = hl.dot %a, %a, %a extent %n precision tf32x3 : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  %3 = hl.dot %a, %a, %a extent %n precision bf16x3 : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  %4 = hl.dot %a, %a, %a extent %n precision tf32 : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
}
