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
// CHECK:      hlgpu.tensor_mma{{.*}}f8E4M3FN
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
