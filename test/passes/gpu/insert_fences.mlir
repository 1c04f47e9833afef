// Every fence that is not checked for fails the test.
// RUN: tile-opt %s --hlgpu-insert-fences | FileCheck %s --implicit-check-not=hlgpu.proxy_fence

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>
!operands = !hlgpu.buffer<tensor<128x128xf16>>

hl.kernel @fences version 1 target <"sm_90a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %y = hl.tensor output "y" [%n] : <f32, 1>
  %h = hl.tensor input "h" [%n, %n] : <f16, 2>
  %row, %start = builtin.unrealized_conversion_cast to !row, tensor<128x128xf32>

  // One fence, before the barrier, serves both writes.
  // CHECK-LABEL: "stores"
  // CHECK-COUNT-2: hlgpu.write
  // CHECK-NEXT:    hlgpu.proxy_fence
  // CHECK-NEXT:    hlgpu.barrier
  hlgpu.launch "stores" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %first = hlgpu.alloc slots 1 : !slots
      %second = hlgpu.alloc slots 1 : !slots
      hlgpu.write %row, %first : !row -> !slots
      hlgpu.write %row, %second : !row -> !slots
      hlgpu.barrier
      hlgpu.store_async %first, %y[%c0] dims [0] extents [%n] : !slots -> <f32, 1>
      hlgpu.store_async %second, %y[%c0] dims [0] extents [%n] : !slots -> <f32, 1>
      hlgpu.drain %first, %second : !slots, !slots
    }
  }

  // Only threads use this buffer.
  // CHECK-LABEL: "threads_alone"
  hlgpu.launch "threads_alone" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 1 : !slots
      hlgpu.write %row, %buffer : !row -> !slots
      hlgpu.barrier
      %tile = hlgpu.read %buffer : !slots -> !row
      hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
    }
  }

  // cp.async writes as threads do, when it is waited for.
  // CHECK-LABEL: "own_copies"
  // CHECK:      hlgpu.wait
  // CHECK-NEXT: hlgpu.proxy_fence
  hlgpu.launch "own_copies" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      hlgpu.copy_async %h[%i, %c0] dims [0, 1] extents [%n, %n] to %a width 8 : <f16, 2> -> !operands
      hlgpu.commit
      hlgpu.wait %a pending 0 : !operands
      hlgpu.barrier
      %started = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!operands], [!operands] -> tensor<128x128xf32>
      %done = hlgpu.mma_wait wgmma pending 0 frees [%a : !operands] gives [%started : tensor<128x128xf32>]
    }
  }

  // The producer does not see its copies land, so the consumer fences.
  // CHECK-LABEL: "copies_of_a_producer"
  // CHECK:      hlgpu.pop
  // CHECK-NEXT: hlgpu.proxy_fence
  hlgpu.launch "copies_of_a_producer" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "load" to ["compute"] : !operands
    hlgpu.role "compute" warps 4 barrier 1 {
      %slot = hlgpu.pop %a : !operands
      %started = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!operands], [!operands] -> tensor<128x128xf32>
      %done = hlgpu.mma_wait wgmma pending 0 frees [%a : !operands] gives [%started : tensor<128x128xf32>]
    }
    hlgpu.role "load" warps 4 barrier 2 {
      hlgpu.copy_async %h[%i, %c0] dims [0, 1] extents [%n, %n] to %a width 8 : <f16, 2> -> !operands
      hlgpu.publish %a after copies : !operands
    }
  }

  // TMA and wgmma are both in the async proxy.
  // CHECK-LABEL: "copies_of_tma"
  hlgpu.launch "copies_of_tma" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "compute" to ["compute"] : !operands
    hlgpu.role "compute" warps 4 {
      hlgpu.push %h[%i, %c0] dims [0, 1] extents [%n, %n] to %a : <f16, 2> -> !operands
      %slot = hlgpu.pop %a : !operands
      %started = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!operands], [!operands] -> tensor<128x128xf32>
      %done = hlgpu.mma_wait wgmma pending 0 frees [%a : !operands] gives [%started : tensor<128x128xf32>]
      hlgpu.release %a after threads : !operands
    }
  }

  // TMA must not refill a slot that threads are still reading.
  // CHECK-LABEL: "release"
  // CHECK:      hlgpu.proxy_fence
  // CHECK-NEXT: hlgpu.release
  hlgpu.launch "release" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %queue : !slots
        %tile = hlgpu.read %queue[%slot] : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        hlgpu.release %queue after threads : !slots
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "release_after_a_barrier"
  hlgpu.launch "release_after_a_barrier" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %queue : !slots
        %tile = hlgpu.read %queue[%slot] : !slots -> !row
        hl.store %tile, %y[%c0] dims [0] extents [%n] : !row -> <f32, 1>
        hlgpu.barrier
        hlgpu.release %queue after threads : !slots
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}
