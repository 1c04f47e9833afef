// RUN: tile-opt %S/../inputs/products.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   --hlgpu-overlap-products | FileCheck %s

// Each iteration waits for the product of the one before, and releases that one's slots.
// CHECK-LABEL: @matmul
// CHECK:      %[[TOTAL:.*]] = scf.for %[[ITERATION:.*]] = %c0_i64 to %[[ITERATIONS:[0-9]+]] {{.*}} iter_args
// CHECK:        %[[STARTED:.*]] = hlgpu.mma wgmma[%[[A:[0-9]+]]] at %{{[0-9]+}}, [%[[B:[0-9]+]]]
// CHECK-NEXT:   hlgpu.mma_wait pending 1
// CHECK-NEXT:   %[[LATER:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATION]]
// CHECK-NEXT:   hlgpu.release %[[A]] if %[[LATER]]
// CHECK:        hlgpu.release %[[B]] if
// CHECK-NEXT:   scf.yield %[[STARTED]]
// CHECK:      %[[DONE:.*]] = hlgpu.mma_wait pending 0 {{.*}} gives[%[[TOTAL]] :
// CHECK-NEXT: %[[RAN:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATIONS]]
// CHECK-NEXT: hlgpu.release %[[A]] if %[[RAN]]
// CHECK:      hlgpu.write %[[DONE]]

// A result is waited for before its use, and a slot outlives the last product that reads it.
// CHECK-LABEL: @chained
// CHECK:      %[[STARTED:.*]] = hlgpu.mma wgmma
// CHECK-NEXT: %[[SCORES:.*]] = hlgpu.mma_wait pending 0 {{.*}} gives[%[[STARTED]] :
// CHECK-NEXT: arith.truncf %[[SCORES]]
// CHECK-NEXT: hlgpu.mma wgmma[%{{[0-9]+}}], [%[[KEYS:[0-9]+]]]
// CHECK-NEXT: hlgpu.mma_wait pending 0
// CHECK-NEXT: hlgpu.release %[[KEYS]] :
// CHECK-NOT:  hlgpu.release
