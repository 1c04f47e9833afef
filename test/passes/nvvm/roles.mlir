// RUN: tile-opt %s --hlgpu-convert-to-nvvm --cse | FileCheck %s

hl.kernel @roles version 1 target <"sm_90a"> stage synchronized {
  %n = hl.size "N"

  // Warps 4 to 7 are the second half. A half waits at its own barrier, and arrives at the other's.
  // CHECK-LABEL: llvm.func @two_warpgroups
  // CHECK: %[[WARP:.*]] = nvvm.shfl.sync
  // CHECK: %[[BIT:.*]] = arith.andi %[[WARP]], %c4_i32
  // CHECK: %[[HALF:.*]] = arith.shrui %[[BIT]], %c2_i32
  // CHECK: %[[OTHER:.*]] = arith.xori %[[HALF]], %c1_i32
  // CHECK: %[[THEIRS:.*]] = arith.addi %[[OTHER]], %c2_i32
  // CHECK: %[[IS_SECOND:.*]] = arith.cmpi eq, %[[HALF]], %c1_i32
  // CHECK: "@$0 bar.arrive $1, 256;", {{.*}} %[[IS_SECOND]], %[[THEIRS]]
  // CHECK: %[[OWN:.*]] = arith.addi %[[HALF]], %c2_i32
  // CHECK: "bar.sync $0, 256;", {{.*}} %[[OWN]]
  hlgpu.launch "two_warpgroups" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 barrier 1 {
      hlgpu.ping_pong_arrive barrier 2 only 1
      hlgpu.ping_pong_wait barrier 2
    }
  }

  // Here each half is two warpgroups.
  // CHECK-LABEL: llvm.func @four_warpgroups
  // CHECK: %[[WARP:.*]] = nvvm.shfl.sync
  // CHECK: %[[BIT:.*]] = arith.andi %[[WARP]], %c8_i32
  // CHECK: arith.shrui %[[BIT]], %c3_i32
  // CHECK: bar.arrive $1, 512;
  // CHECK: bar.sync $0, 512;
  hlgpu.launch "four_warpgroups" grid(%n, %n, %n) warps 16 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 16 barrier 1 {
      hlgpu.ping_pong_arrive barrier 2 only 1
      hlgpu.ping_pong_wait barrier 2
    }
  }

  // The last warpgroup gives up its registers as one, idle warps included, and only then parts.
  // CHECK-LABEL: llvm.func @three_roles
  // CHECK:      arith.cmpi uge, %{{.*}}, %c8_i32
  // CHECK-NEXT: scf.if
  // CHECK-NEXT:   nvvm.setmaxregister decrease 40
  // CHECK:        arith.cmpi uge, %{{.*}}, %c9_i32
  // CHECK:          arith.cmpi uge, %{{.*}}, %c10_i32
  // CHECK-NEXT:     scf.if
  // CHECK-NEXT:     } else {
  // CHECK:            barrier.cta.sync.aligned.count"(%c3_i32, %c32_i32)
  // CHECK:          barrier.cta.sync.aligned.count"(%c2_i32, %c32_i32)
  // CHECK:      } else {
  // CHECK-NEXT:   nvvm.setmaxregister increase 232
  // CHECK:        barrier.cta.sync.aligned.count"(%c1_i32, %c256_i32)
  hlgpu.launch "three_roles" grid(%n, %n, %n) warps 12 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 registers 232 barrier 1 {
      hlgpu.barrier
    }
    hlgpu.role "load" warps 1 registers 40 barrier 2 {
      hlgpu.barrier
    }
    hlgpu.role "mma" warps 1 registers 40 barrier 3 {
      hlgpu.barrier
    }
  }
}
