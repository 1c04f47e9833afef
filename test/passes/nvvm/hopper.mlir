// RUN: tile-opt %S/../inputs/dots.mlir --to-synchronized=from=expanded \
// RUN:   --hlgpu-convert-to-nvvm | FileCheck %s

// CHECK-LABEL: llvm.func @matmul
// CHECK-SAME:  llvm.align = 64 : i32, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant
// CHECK-SAME:  nvvm.maxnreg = 168 {{.*}} nvvm.reqntid = array<i32: 384>
// A slot is full after the producer's arrival and its bytes, and free after each warp's.
// CHECK: mbarrier.init{{[^;]*}}, 1;{{[^;]*}}mbarrier.init{{[^;]*}}, 8;
// CHECK: nvvm.barrier0

// A row of b is wider than the swizzle, so its tile takes two copies.
// CHECK: nvvm.setmaxregister decrease 40
// CHECK: try_wait.parity{{.*}}expect_tx{{[^;]*}}, 16384;{{[^;]*}}cp.async.bulk.tensor.2d{{[^;]*}};\0A\09skipped
// CHECK: expect_tx{{[^;]*}}, 16384;{{[^;]*}}cp.async.bulk.tensor.2d{{[^;]*}};{{[^;]*}}cp.async.bulk.tensor.2d

// Steps along k are 32 bytes apart in a, and 16 rows of 128 bytes in b, which is transposed.
// CHECK:      nvvm.setmaxregister increase 232
// CHECK:      wgmma.fence
// CHECK-SAME: m64n128k16.f32.bf16.bf16 {{[^;]*}}, left, right, 1, 1, 1, 0, 1;
// CHECK-SAME: , 2;\0A\09mov.b64 left, {low, 0x40000040};{{[^;]*}}, 128;\0A\09mov.b64 right
// CHECK-SAME: wgmma.commit_group
// CHECK:      wgmma.wait_group.sync.aligned 1
// CHECK-NOT:  fence.proxy
// CHECK:      mbarrier.arrive.shared
// CHECK:      wgmma.wait_group.sync.aligned 0

// CHECK: cp.async.bulk.wait_group.read 0
// CHECK: llvm.nvvm.barrier.cta.sync.aligned.count
// CHECK: st.shared
// CHECK: fence.proxy.async
// CHECK: llvm.nvvm.barrier.cta.sync.aligned.count
// CHECK: cp.async.bulk.tensor.2d.global.shared::cta.bulk_group{{.*}}commit_group
// CHECK: cp.async.bulk.wait_group.read 0

// An MMA that starts from zero ignores its registers. The next has its left operand in them.
// CHECK-LABEL: llvm.func @chained
// CHECK: m64n128k16{{[^;]*}}, left, right, 0, 1, 1, 0, 0;
// CHECK: m64n128k16{{[^;]*}}}, right, 1, 1, 1, 1;
