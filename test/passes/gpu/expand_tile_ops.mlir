// RUN: tile-opt %s --hlgpu-expand-tile-ops --allow-unregistered-dialect | FileCheck %s \
// RUN:   --implicit-check-not=hlgpu. --implicit-check-not=hl.reduce --implicit-check-not=arith.muli

// CHECK-LABEL: @an_aligned_half
hl.kernel @an_aligned_half version 1 target <"sm_100a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %tile = hl.index %c0, %c4 : tensor<4xi64>
  %c2 = arith.constant 2 : i64
  // CHECK: hl.reshape %{{.*}} : tensor<4xi64> -> tensor<2x2xi64>
  // CHECK: %[[HALF:.*]] = hl.reduce sum %{{.*}} axis 0
  // CHECK: "use"(%[[HALF]])
  %half = hl.slice %tile axis 0 from %c2 extent %c4 : tensor<4xi64> -> tensor<2xi64>
  "use"(%half) : (tensor<2xi64>) -> ()
}

// CHECK-LABEL: @an_aligned_place_in_a_longer_tile
hl.kernel @an_aligned_place_in_a_longer_tile version 1 target <"sm_100a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %tile = hl.index %c0, %c4 : tensor<4xi64>
  %back = arith.constant -4 : i64
  // CHECK: hl.broadcast %{{.*}} : tensor<1x4xi64> -> tensor<2x4xi64>
  // CHECK: arith.select
  %long = hl.slice %tile axis 0 from %back extent %c4 : tensor<4xi64> -> tensor<8xi64>
  "use"(%long) : (tensor<8xi64>) -> ()
}

// CHECK-LABEL: @any_other_slice
hl.kernel @any_other_slice version 1 target <"sm_100a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %tile = hl.index %c0, %c4 : tensor<4xi64>
  %c1 = arith.constant 1 : i64
  // CHECK: arith.muli
  // CHECK: %[[BUFFER:.*]] = hlgpu.alloc
  // CHECK: hlgpu.write %{{.*}}, %[[BUFFER]]
  // CHECK: hlgpu.take %[[BUFFER]]
  %middle = hl.slice %tile axis 0 from %c1 extent %c4 : tensor<4xi64> -> tensor<2xi64>
  "use"(%middle) : (tensor<2xi64>) -> ()
}

// CHECK-LABEL: @a_fold_is_a_tree
hl.kernel @a_fold_is_a_tree version 1 target <"sm_100a"> stage padded {
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %tile = hl.index %c0, %c4 : tensor<4xi64>
  // CHECK: %[[LOW:.*]] = hl.reduce
  // CHECK: %[[HIGH:.*]] = hl.reduce
  // CHECK: arith.muli %[[LOW]], %[[HIGH]] : tensor<2xi64>
  // CHECK-COUNT-2: hl.reduce
  // CHECK: arith.muli {{.*}} : tensor<1xi64>
  %product = hl.fold %tile axis 0 extent %c4 : tensor<4xi64> -> tensor<i64> {
  ^bb0(%a: i64, %b: i64):
    %both = arith.muli %a, %b : i64
    hl.yield %both : i64
  }
  "use"(%product) : (tensor<i64>) -> ()
}

// CHECK-LABEL: @a_matrix_times_a_vector
hl.kernel @a_matrix_times_a_vector version 1 target <"sm_90a"> stage padded {
  %c16 = arith.constant 16 : i64
  %one = arith.constant 1.0 : f32
  %matrix = hl.splat %one : tensor<8x16xf32>
  %vector = hl.splat %one : tensor<16x1xf32>
  %acc = hl.splat %one : tensor<8x1xf32>
  // CHECK: %[[PRODUCTS:.*]] = arith.mulf {{.*}} fastmath<contract> : tensor<8x16xf32>
  // CHECK: hl.reduce sum %[[PRODUCTS]] axis 1
  // CHECK-NOT: precision ieee
  %exact = hl.dot %matrix, %vector, %acc extent %c16 precision ieee
      : tensor<8x16xf32>, tensor<16x1xf32> -> tensor<8x1xf32>
  // CHECK: hl.dot {{.*}} precision tf32
  %rounded = hl.dot %matrix, %vector, %acc extent %c16 precision tf32
      : tensor<8x16xf32>, tensor<16x1xf32> -> tensor<8x1xf32>
  "use"(%exact, %rounded) : (tensor<8x1xf32>, tensor<8x1xf32>) -> ()
}
