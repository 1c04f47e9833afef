// RUN: tile-opt %S/../inputs/dots.mlir --to-swizzled=from=expanded --hlgpu-size-rings \
// RUN:   --hlgpu-insert-mma-waits | FileCheck %s --check-prefix=DOTS

// Each iteration waits for the MMA of the one before.
// DOTS-LABEL: @matmul
// DOTS:      %[[TOTAL:.*]] = scf.for {{.*}} iter_args
// DOTS:        %[[STARTED:.*]] = hlgpu.mma wgmma
// DOTS-NEXT:   hlgpu.mma_wait wgmma pending 1
// DOTS-NEXT:   scf.yield %[[STARTED]]
// DOTS:      %[[DONE:.*]] = hlgpu.mma_wait wgmma pending 0 {{.*}} gives[%[[TOTAL]] :
// DOTS:      hlgpu.write %[[DONE]]

// A result is waited for before its use.
// DOTS-LABEL: @chained
// DOTS:      %[[STARTED:.*]] = hlgpu.mma wgmma
// DOTS-NEXT: %[[SCORES:.*]] = hlgpu.mma_wait wgmma pending 0 {{.*}} gives[%[[STARTED]] :
// DOTS-NEXT: arith.truncf %[[SCORES]]
// DOTS-NEXT: hlgpu.mma wgmma
// DOTS-NEXT: hlgpu.mma_wait wgmma pending 0

// RUN: tile-opt %s --hlgpu-insert-mma-waits | FileCheck %s

!fp8 = !hlgpu.buffer<tensor<128x128xf8E4M3FN>>
!f16 = !hlgpu.buffer<tensor<128x128xf16>>
!bf16 = !hlgpu.buffer<tensor<128x128xbf16>>
!sums = !hlgpu.buffer<tensor<128x128xf32>>

// A tcgen05 MMA waits for one of another kind, but only if they share an accumulator.
// CHECK:      hlgpu.tensor_mma{{.*}} {commits} {{.*}}f8E4M3FN
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xf16
// CHECK-NEXT: hlgpu.mma_wait tcgen05 pending 1
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xf16
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xbf16
// CHECK-NEXT: hlgpu.mma_wait tcgen05 pending 0
hl.kernel @mixed version 1 target <"sm_100a"> stage swizzled {
  %c1 = arith.constant 1 : i64
  hlgpu.launch "mixed" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %adds = arith.constant true
      %a = hlgpu.alloc slots 1 : !fp8
      %b = hlgpu.alloc slots 1 : !f16
      %c = hlgpu.alloc slots 1 : !bf16
      %sums = hlgpu.alloc slots 1 {tensor_memory} : !sums
      %others = hlgpu.alloc slots 1 {tensor_memory} : !sums
      hlgpu.tensor_mma [%a], [%a] transposed, %sums adds %adds depth 128 : [!fp8], [!fp8] -> !sums
      hlgpu.tensor_mma [%b], [%b], %others adds %adds depth 128 : [!f16], [!f16] -> !sums
      hlgpu.tensor_mma [%b], [%b], %sums adds %adds depth 128 : [!f16], [!f16] -> !sums
      hlgpu.tensor_mma [%c], [%c], %sums adds %adds depth 128 : [!bf16], [!bf16] -> !sums
    }
  }
}

!tile = tensor<128x128xf32>

hl.kernel @hopper version 1 target <"sm_90a"> stage swizzled {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %true = arith.constant true
  %start = builtin.unrealized_conversion_cast to !tile

  // An MMA may take the result of the last as its accumulator without a wait.
  // CHECK-LABEL: "chain"
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: %[[SECOND:.*]] = hlgpu.mma wgmma
  // CHECK-NEXT: hlgpu.mma_wait wgmma pending 0 {{.*}} gives[%[[SECOND]] :
  hlgpu.launch "chain" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !f16
      %first = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %second = hlgpu.mma wgmma [%a], [%a], %first depth 128 : [!f16], [!f16] -> !tile
      %used = math.exp %second : !tile
    }
  }

  // At most four are in flight.
  // CHECK-LABEL: "many"
  // CHECK-COUNT-4: hlgpu.mma wgmma
  // CHECK-NEXT:    hlgpu.mma_wait wgmma pending 3
  // CHECK-NEXT:    hlgpu.mma wgmma
  // CHECK-NEXT:    hlgpu.mma_wait wgmma pending 0
  hlgpu.launch "many" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !f16
      %0 = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %1 = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %2 = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %3 = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %4 = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
    }
  }

  // No MMA runs on into a condition, or out of one.
  // CHECK-LABEL: "condition"
  // CHECK:      hlgpu.mma_wait wgmma pending 0
  // CHECK-NEXT: scf.if
  // CHECK-NEXT:   hlgpu.mma wgmma
  // CHECK-NEXT:   %[[DONE:.*]] = hlgpu.mma_wait wgmma pending 0
  // CHECK-NEXT:   scf.yield %[[DONE]]
  hlgpu.launch "condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !f16
      %first = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
      %either = scf.if %true -> !tile {
        %second = hlgpu.mma wgmma [%a], [%a], %start depth 128 : [!f16], [!f16] -> !tile
        scf.yield %second : !tile
      } else {
        scf.yield %start : !tile
      }
    }
  }

  // The next iteration needs the slot, so the MMA cannot run on into it.
  // CHECK-LABEL: "one_slot"
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: hlgpu.mma_wait wgmma pending 0
  // CHECK-NEXT: scf.yield
  hlgpu.launch "one_slot" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "compute" to ["compute"] : !f16
    hlgpu.role "compute" warps 4 {
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %start) -> !tile : i64 {
        %slot = hlgpu.pop %a : !f16
        %sum = hlgpu.mma wgmma [%a] at %slot, [%a] at %slot, %acc depth 128 : [!f16], [!f16] -> !tile
        scf.yield %sum : !tile
      } {hl.loop = #hl.loop_config<stages = 1>}
    }
  }
}
