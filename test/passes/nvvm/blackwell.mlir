// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/dots.mlir | tile-opt --to-synchronized=from=expanded \
// RUN:   --hlgpu-convert-to-nvvm | FileCheck %s

// CHECK-LABEL: llvm.func @matmul
// CHECK: tcgen05.alloc{{[^;]*}}, 256;{{[^;]*}}relinquish_alloc_permit{{.*}}fence::before_thread_sync

// The role's commits release each operand's slot, and then hand on the accumulator.
// CHECK:         fence::after_thread_sync{{.*}}{low, 0x40004040}{{.*}}@elected tcgen05.mma.cta_group::1.kind::f16
// CHECK-COUNT-3: @elected tcgen05.commit

// CHECK:      fence::after_thread_sync;\0A\09tcgen05.ld.sync.aligned.16x256b.x8.b32
// CHECK-SAME: tcgen05.wait::ld{{.*}}fence::before_thread_sync
// CHECK:      mbarrier.arrive.shared
// CHECK:      tcgen05.dealloc{{[^;]*}}, 256;

// The MMA role fills two slots of scores, and the other warps make the second MMA themselves.
// CHECK-LABEL: llvm.func @chained
// CHECK: tcgen05.alloc{{[^;]*}}, 512;
// CHECK: tcgen05.mma{{.*}}left, right
// CHECK: tcgen05.st.sync.aligned.16x256b
// CHECK: tcgen05.ld
// CHECK: tcgen05.st.sync.aligned.16x128b.x16.b32
// CHECK: tcgen05.mma{{.*}}tcgen05.commit

// With no MMA role, the weights take the place of the scores that they come from.
// RUN: sed 's/sm_90a/sm_100a/; s/stages = 2/&, warp_specialize = false/' %S/../inputs/dots.mlir \
// RUN:   | tile-opt --to-synchronized=from=expanded --hlgpu-convert-to-nvvm \
// RUN:   | FileCheck %s --check-prefix=ALONE
// ALONE-LABEL: llvm.func @chained
// ALONE: tcgen05.alloc{{[^;]*}}, 256;
// ALONE: tcgen05.st.sync.aligned.16x256b
// ALONE: tcgen05.mma{{.*}}tcgen05.commit
// ALONE: mbarrier.arrive.shared
// ALONE: mbarrier.try_wait
// ALONE: tcgen05.ld
// ALONE: tcgen05.st.sync.aligned.16x128b.x16.b32
// ALONE: tcgen05.wait::st{{.*}}fence::before_thread_sync
// ALONE: nvvm.barrier0
// ALONE: tcgen05.mma.cta_group::1.kind::f16 [${{[0-9]+}}+0], [${{[0-9]+}}+8], right
