// In each launch the producer comes first. A slot is free after an arrival from each of 8 warps.
// RUN: tile-opt %s --hlgpu-convert-to-nvvm | FileCheck %s

!slots = !hlgpu.buffer<tensor<64xf32>>

hl.kernel @queues version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"

  // One lane arrives for each warp, after the writes of the warp's other lanes.
  // CHECK-LABEL: llvm.func @after_threads
  // CHECK:     mbarrier.init{{[^;]*}}, 4;{{[^;]*}}mbarrier.init{{[^;]*}}, 8;
  // CHECK:     mbarrier.try_wait.parity
  // CHECK:     bar.warp.sync
  // CHECK:     elect.sync{{.*}}@elected mbarrier.arrive.shared
  // CHECK:     } else {
  // CHECK:     mbarrier.try_wait.parity
  // CHECK-NOT: bar.warp.sync
  // CHECK:     elect.sync{{.*}}@elected mbarrier.arrive.shared
  hlgpu.launch "after_threads" grid(%n, %n, %n) warps 12 attributes {shared_bytes = 544} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "producer" to ["compute"]
        {offset = 0, mbarriers = 512, swizzle = array<i32: 1, 2, 4, 8, 16, 32>} : !slots
    hlgpu.role "compute" warps 8 barrier 1 {
      %slot = hlgpu.pop %queue : !slots
      hlgpu.release %queue after threads : !slots
    }
    hlgpu.role "producer" warps 4 barrier 2 {
      %back = hlgpu.reserve %queue : !slots
      hlgpu.publish %queue after threads : !slots
    }
  }

  // Each thread arrives when its own copies have landed.
  // CHECK-LABEL: llvm.func @after_copies
  // CHECK:     mbarrier.init{{[^;]*}}, 128;{{[^;]*}}mbarrier.init{{[^;]*}}, 8;
  // CHECK:     mbarrier.try_wait.parity
  // CHECK-NOT: elect.sync
  // CHECK:     cp.async.mbarrier.arrive.noinc
  // CHECK:     } else {
  // CHECK:     mbarrier.try_wait.parity
  // CHECK-NOT: bar.warp.sync
  // CHECK:     elect.sync{{.*}}@elected mbarrier.arrive.shared
  hlgpu.launch "after_copies" grid(%n, %n, %n) warps 12 attributes {shared_bytes = 544} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "producer" to ["compute"]
        {offset = 0, mbarriers = 512, swizzle = array<i32: 1, 2, 4, 8, 16, 32>} : !slots
    hlgpu.role "compute" warps 8 barrier 1 {
      %slot = hlgpu.pop %queue : !slots
      hlgpu.release %queue after threads : !slots
    }
    hlgpu.role "producer" warps 4 barrier 2 {
      %back = hlgpu.reserve %queue : !slots
      hlgpu.publish %queue after copies : !slots
    }
  }

  // A commit arrives when the MMAs before it have finished.
  // CHECK-LABEL: llvm.func @after_mmas
  // CHECK:     mbarrier.init{{[^;]*}}, 1;{{[^;]*}}mbarrier.init{{[^;]*}}, 8;
  // CHECK:     mbarrier.try_wait.parity
  // CHECK-NOT: bar.warp.sync
  // CHECK:     elect.sync{{.*}}@elected tcgen05.commit
  // CHECK:     } else {
  // CHECK:     mbarrier.try_wait.parity
  // CHECK-NOT: bar.warp.sync
  // CHECK:     elect.sync{{.*}}@elected tcgen05.commit
  hlgpu.launch "after_mmas" grid(%n, %n, %n) warps 9 attributes {shared_bytes = 544} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "producer" to ["compute"]
        {offset = 0, mbarriers = 512, swizzle = array<i32: 1, 2, 4, 8, 16, 32>} : !slots
    hlgpu.role "compute" warps 8 barrier 1 {
      %slot = hlgpu.pop %queue : !slots
      hlgpu.release %queue after mmas : !slots
    }
    hlgpu.role "producer" warps 1 barrier 2 {
      %back = hlgpu.reserve %queue : !slots
      hlgpu.publish %queue after mmas : !slots
    }
  }
}
