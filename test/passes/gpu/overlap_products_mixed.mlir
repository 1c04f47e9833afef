// RUN: tile-opt %s --hlgpu-overlap-products | FileCheck %s

!fp8 = !hlgpu.buffer<tensor<128x128xf8E4M3FN>>
!f16 = !hlgpu.buffer<tensor<128x128xf16>>
!bf16 = !hlgpu.buffer<tensor<128x128xbf16>>
!sums = !hlgpu.buffer<tensor<128x128xf32>>

// A tcgen05 product waits for one of another kind, but only if they share an accumulator.
// CHECK:      hlgpu.tensor_mma{{.*}}f8E4M3FN
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xf16
// CHECK-NEXT: hlgpu.mma_wait pending 1
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xf16
// CHECK-NEXT: hlgpu.tensor_mma{{.*}}xbf16
// CHECK-NEXT: hlgpu.mma_wait pending 0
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
