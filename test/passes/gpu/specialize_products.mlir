// DEFINE: %{arch} = sm_100a
// DEFINE: %{roles} = --hlgpu-specialize-loads
// DEFINE: %{placed} = tile-opt %S/../inputs/products.mlir --hlgpu-select-mma=arch=%{arch} \
// DEFINE:   --hlgpu-use-tma %{roles} --hlgpu-stage-operands --hlgpu-assign-layouts \
// DEFINE:   --hlgpu-schedule --hlgpu-swizzle-buffers --hlgpu-size-rings
// RUN: %{placed} --hlgpu-place-accumulators --hlgpu-specialize-products | FileCheck %s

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

// Here the other warps have a part in every trip.
// CHECK-LABEL: @chained
// CHECK-NOT: hlgpu.reserve
