// RUN: tile-opt %s --hlgpu-select-mma --verify-diagnostics | FileCheck %s
// RUN: sed s/sm_90a/sm_100f/ %s | tile-opt --hlgpu-select-mma 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: remark: sm_100f has no wgmma, so this dot uses what it has
// OTHER: hlgpu.mma tcgen05

!half = tensor<64x64xf16>
!flat = tensor<32x64xf16>
!bytes = tensor<64x64xf8E4M3FN>
!single = tensor<64x64xf32>

hl.kernel @engines version 1 target <"sm_90a"> stage expanded {
  %n = arith.constant 64 : i64
  %h, %f, %s, %low = builtin.unrealized_conversion_cast to !half, !flat, !single, tensor<32x64xf32>
  %e = builtin.unrealized_conversion_cast to !bytes
  hlgpu.launch "enough" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.mma wgmma
      %narrow = hl.dot %h, %h, %s extent %n : !half, !half -> !single
      // CHECK: hlgpu.mma sync
      %wide = hl.dot %s, %s, %s extent %n precision bf16x3 : !single, !single -> !single
      // CHECK: hlgpu.mma wgmma[%low{{.*}}, %high{{.*}}, %high
      %asked = hl.dot %s, %s, %s extent %n precision bf16x3 {hl.dot = #hl.dot_config<mma = wgmma>} : !single, !single -> !single
      // CHECK: hlgpu.mma sync
      %declined = hl.dot %h, %h, %s extent %n {hl.dot = #hl.dot_config<mma = sync>} : !half, !half -> !single
      // CHECK: %[[PRODUCT:.*]] = hlgpu.mma wgmma{{.*}}xf8E4M3FN>
      // CHECK: arith.addf %{{.*}}, %[[PRODUCT]]
      %bytes = hl.dot %e, %e, %s extent %n : !bytes, !bytes -> !single
      %deep, %wideBytes = builtin.unrealized_conversion_cast to tensor<64x512xf8E4M3FN>, tensor<512x64xf8E4M3FN>
      %depth = arith.constant 300 : i64
      // CHECK: hlgpu.mma wgmma{{.*}}], %{{[0-9]+}} depth 128
      // CHECK: arith.addf
      // CHECK: hlgpu.mma wgmma{{.*}} start 128 depth 256
      // CHECK: arith.addf
      // CHECK: hlgpu.mma wgmma{{.*}} start 256 depth 300
      // CHECK: arith.addf
      %parts = hl.dot %deep, %wideBytes, %s extent %depth : tensor<64x512xf8E4M3FN>, tensor<512x64xf8E4M3FN> -> !single
      // CHECK: hlgpu.mma sync{{.*}}xf16>
      %widened = hl.dot %e, %e, %s extent %n {hl.dot = #hl.dot_config<mma = sync>} : !bytes, !bytes -> !single
      // CHECK: hlgpu.mma sync
      %short = hl.dot %f, %h, %low extent %n : !flat, !half -> tensor<32x64xf32>
      // CHECK:      %[[FLIPPED:.*]] = hlgpu.mma wgmma{{.*}} -> tensor<64x32xf32>
      // CHECK-NEXT: hl.transpose %[[FLIPPED]]
      %flipped = hl.dot %f, %h, %low extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !flat, !half -> tensor<32x64xf32>
      %t, %least = builtin.unrealized_conversion_cast to tensor<64x32xf16>, tensor<32x32xf32>
      // CHECK: hlgpu.mma sync
      // expected-remark @+1 {{this dot uses mma.sync: wgmma needs at least 64 rows and 8 columns, and it has 32 and 32}}
      %small = hl.dot %f, %t, %least extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !flat, tensor<64x32xf16> -> tensor<32x32xf32>
    }
  }
  hlgpu.launch "few_warps" grid(%n, %n, %n) warps 2 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 2 {
      // expected-remark @+1 {{wgmma needs at least 4 warps}}
      %sum = hl.dot %h, %h, %s extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !half, !half -> !single
    }
  }
  hlgpu.launch "few_registers" grid(%n, %n, %n) warps 4 attributes {max_registers = 32} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{wgmma would need 64 registers, and each thread has 32}}
      %sum = hl.dot %h, %h, %s extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !half, !half -> !single
    }
  }
}
