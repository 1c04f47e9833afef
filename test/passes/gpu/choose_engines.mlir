// RUN: tile-opt %s --split-input-file --hlgpu-choose-engines --verify-diagnostics | FileCheck %s
// RUN: sed s/sm_90a/sm_100f/ %s | tile-opt --hlgpu-choose-engines 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: remark: this dot uses tcgen05: sm_100f has no wgmma
// OTHER: engine<tcgen05>
// RUN: sed s/sm_90a/sm_80/ %s | tile-opt --hlgpu-choose-engines 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OLD --implicit-check-not='engine<wgmma'
// OLD: remark: this dot uses mma.sync: sm_80 has neither wgmma nor tcgen05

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
      // CHECK: engine<wgmma>
      %narrow = hl.dot %h, %h, %s extent %n : !half, !half -> !single
      // CHECK: engine<sync>
      %wide = hl.dot %s, %s, %s extent %n precision bf16x3 : !single, !single -> !single
      // CHECK: engine<wgmma>
      %asked = hl.dot %s, %s, %s extent %n precision bf16x3 {hl.dot = #hl.dot_config<mma = wgmma>} : !single, !single -> !single
      // CHECK: engine<sync>
      %declined = hl.dot %h, %h, %s extent %n {hl.dot = #hl.dot_config<mma = sync>} : !half, !half -> !single
      // CHECK: engine<wgmma>
      %bytes = hl.dot %e, %e, %s extent %n : !bytes, !bytes -> !single
      // CHECK: engine<sync>
      %short = hl.dot %f, %h, %low extent %n : !flat, !half -> tensor<32x64xf32>
      // CHECK: engine<wgmma, transposed = true>
      %flipped = hl.dot %f, %h, %low extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !flat, !half -> tensor<32x64xf32>
      %t, %least = builtin.unrealized_conversion_cast to tensor<64x32xf16>, tensor<32x32xf32>
      // CHECK: engine<sync>
      // expected-remark @+1 {{this dot uses mma.sync: wgmma needs at least 64 rows and 8 columns, and it has 32 and 32}}
      %small = hl.dot %f, %t, %least extent %n {hl.dot = #hl.dot_config<mma = wgmma>} : !flat, tensor<64x32xf16> -> tensor<32x32xf32>
      // CHECK: engine<fma>
      %exact = hl.dot %s, %s, %s extent %n precision ieee : !single, !single -> !single
      // Precision is about f32 operands alone.
      // CHECK: engine<wgmma>
      %ignored = hl.dot %h, %h, %s extent %n precision ieee : !half, !half -> !single
      %c8 = arith.constant 8 : i64
      %thin, %wafer = builtin.unrealized_conversion_cast to tensor<64x8xbf16>, tensor<8x64xbf16>
      // CHECK: engine<fma>
      // expected-remark @+1 {{this dot uses FMA: tensor cores contract at least 16 elements, and it has 8}}
      %shallow = hl.dot %thin, %wafer, %s extent %c8 {hl.dot = #hl.dot_config<mma = sync>} : tensor<64x8xbf16>, tensor<8x64xbf16> -> !single
      %c0 = arith.constant 0 : i64
      // CHECK: engine<sync>
      // expected-remark @+1 {{this dot uses mma.sync: it has nothing to multiply}}
      %empty = hl.dot %h, %h, %s extent %c0 {hl.dot = #hl.dot_config<mma = wgmma>} : !half, !half -> !single
      // A veto gets a remark even if the config asked for nothing.
      // CHECK: engine<sync>
      // expected-remark @+1 {{this dot uses mma.sync: there is no room}}
      %vetoed = hl.dot %h, %h, %s extent %n {hlgpu.veto = #hlgpu.veto<"there is no room">} : !half, !half -> !single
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

// -----

// No op here is of the dialect that the mark belongs to, so the pass must load it.
// CHECK-LABEL: @no_launch
hl.kernel @no_launch version 1 target <"sm_90a"> stage expanded {
  %n = arith.constant 64 : i64
  %h, %s = builtin.unrealized_conversion_cast to tensor<64x64xf16>, tensor<64x64xf32>
  // CHECK: engine<sync>
  %sum = hl.dot %h, %h, %s extent %n : tensor<64x64xf16>, tensor<64x64xf16> -> tensor<64x64xf32>
}
