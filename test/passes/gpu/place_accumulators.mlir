// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/dots.mlir | tile-opt --to-selected=from=expanded \
// RUN:   --hlgpu-buffer-loads --hlgpu-stage-operands --hlgpu-place-accumulators | FileCheck %s --check-prefix=DOTS

// The accumulator stays in tensor memory through the loop. A tensor with a map is not empty, so the
// loop has a first iteration, which ignores what was there.
// DOTS-LABEL: @matmul
// DOTS:     %[[ACC:.*]] = hlgpu.alloc slots 1 {tensor_memory}
// DOTS-NOT: hlgpu.write
// DOTS:     scf.for %[[ITERATION:.*]] = %[[FIRST:.*]] to %{{[0-9]+}} step %c1_i64 : i64 {
// DOTS:       %[[LATER:.*]] = arith.cmpi ne, %[[ITERATION]], %[[FIRST]]
// DOTS:       hlgpu.tensor_mma{{.*}}, %[[ACC]] adds %[[LATER]] depth 64
// DOTS-NEXT: }
// DOTS-NEXT: hlgpu.read %[[ACC]]

// This loop may have no iteration. Its first result passes through registers to become a left operand.
// DOTS-LABEL: @chained
// DOTS: %[[ACC:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xf32>>
// DOTS: hlgpu.write %{{.*}}, %[[ACC]]
// DOTS: scf.for
// DOTS:   hlgpu.tensor_mma{{.*}}, %[[SCORES:[0-9]+]] adds %false
// DOTS:   hlgpu.read %[[SCORES]]
// DOTS:   %[[WEIGHTS:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xbf16>>
// DOTS:   hlgpu.tensor_mma[%[[WEIGHTS]]], {{.*}}, %[[ACC]] adds %true
// DOTS: hlgpu.read %[[ACC]]
