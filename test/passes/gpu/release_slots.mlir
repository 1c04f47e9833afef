// RUN: tile-opt %S/../inputs/dots.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   --hlgpu-insert-mma-waits --hlgpu-release-slots | FileCheck %s --check-prefix=DOTS

// Each iteration releases the slots of the one before, whose MMA it has just waited for.
// DOTS-LABEL: @matmul
// DOTS:      scf.for %[[ITERATION:.*]] = %c0_i64 to %[[ITERATIONS:[0-9]+]] {{.*}} iter_args
// DOTS:        hlgpu.mma wgmma[%[[A:[0-9]+]]] at %{{[0-9]+}}, [%[[B:[0-9]+]]]
// DOTS-NEXT:   hlgpu.mma_wait wgmma pending 1
// DOTS-NEXT:   %[[LATER:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATION]]
// DOTS-NEXT:   hlgpu.release %[[A]] after threads if %[[LATER]]
// DOTS:        hlgpu.release %[[B]] after threads if
// DOTS-NEXT:   scf.yield
// DOTS:      hlgpu.mma_wait wgmma pending 0
// DOTS-NEXT: %[[RAN:.*]] = arith.cmpi slt, %c0_i64, %[[ITERATIONS]]
// DOTS-NEXT: hlgpu.release %[[A]] after threads if %[[RAN]]

// A slot outlives the last MMA that reads it. One that is popped in no loop is never released.
// DOTS-LABEL: @chained
// DOTS-NOT:  hlgpu.release
// DOTS:      hlgpu.mma wgmma[%{{[0-9]+}}], [%[[KEYS:[0-9]+]]]
// DOTS-NEXT: hlgpu.mma_wait wgmma pending 0
// DOTS-NEXT: hlgpu.release %[[KEYS]] after threads :
// DOTS-NOT:  hlgpu.release
