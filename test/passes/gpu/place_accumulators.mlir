// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/products.mlir | tile-opt --to-swizzled=from=expanded \
// RUN:   --hlgpu-place-accumulators | FileCheck %s

// The sum stays in tensor memory through the loop. A tensor with a map is not empty, so the loop has a
// first iteration, which ignores what was there.
// CHECK-LABEL: @matmul
// CHECK:     %[[SUMS:.*]] = hlgpu.alloc slots 1 {tensor_memory}
// CHECK-NOT: hlgpu.write
// CHECK:     scf.for %[[ITERATION:.*]] = %[[FIRST:.*]] to %{{[0-9]+}} step %c1_i64 : i64 {
// CHECK:       %[[LATER:.*]] = arith.cmpi ne, %[[ITERATION]], %[[FIRST]]
// CHECK:       hlgpu.tensor_mma{{.*}}, %[[SUMS]] adds %[[LATER]] depth 64
// CHECK-NEXT: }
// CHECK-NEXT: hlgpu.read %[[SUMS]]

// This loop may have no iteration. Its first product passes through registers to become a left operand.
// CHECK-LABEL: @chained
// CHECK: %[[SUMS:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xf32>>
// CHECK: hlgpu.write %{{.*}}, %[[SUMS]]
// CHECK: scf.for
// CHECK:   hlgpu.tensor_mma{{.*}}, %[[SCORES:[0-9]+]] adds %false
// CHECK:   hlgpu.read %[[SCORES]]
// CHECK:   %[[WEIGHTS:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xbf16>>
// CHECK:   hlgpu.tensor_mma[%[[WEIGHTS]]], {{.*}}, %[[SUMS]] adds %true
// CHECK: hlgpu.read %[[SUMS]]
