// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/products.mlir | tile-opt --to-swizzled=from=expanded \
// RUN:   --hlgpu-size-rings --hlgpu-place-accumulators --hlgpu-specialize-products | FileCheck %s

// CHECK-LABEL: @matmul
// CHECK: %[[SUMS:.*]] = hlgpu.alloc slots 2 {queue, tensor_memory}
// CHECK: hlgpu.role
// CHECK:   scf.for
// CHECK:     %[[BACK:.*]] = hlgpu.reserve %[[SUMS]]
// CHECK:     scf.for
// CHECK-COUNT-2: hlgpu.pop
// CHECK:       hlgpu.tensor_mma{{.*}}, %[[SUMS]] at %[[BACK]] adds
// CHECK:     hlgpu.publish %[[SUMS]]
// CHECK: hlgpu.role
// CHECK-COUNT-2: hlgpu.push
// CHECK: scf.for
// CHECK-NOT: scf.for
// CHECK:   %[[FRONT:.*]] = hlgpu.pop %[[SUMS]]
// CHECK:   hlgpu.read %[[SUMS]][%[[FRONT]]]

// Here the other warps have a part in every iteration.
// CHECK-LABEL: @chained
// CHECK-NOT: hlgpu.reserve
