// RUN: tile-opt %s --split-input-file --hlgpu-lower-dots --verify-diagnostics | FileCheck %s

// Precision is about f32 operands alone.
// CHECK-LABEL: @narrow
hl.kernel @narrow version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f16
  %start = hl.scalar "start" : f32
  %depth = arith.constant 15 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x16xf16>
  %b = hl.splat %value : tensor<16x8xf16>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK-NEXT: hlgpu.mma sync[%[[A]]], [%[[B]]], %[[ACC]] depth 15
  %sum = hl.dot %a, %b, %acc extent %depth precision ieee {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x16xf16>, tensor<16x8xf16> -> tensor<16x8xf32>
}

// CHECK-LABEL: @ieee
hl.kernel @ieee version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f32
  %start = hl.scalar "start" : f32
  %depth = arith.constant 15 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x16xf32>
  %b = hl.splat %value : tensor<16x8xf32>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK-NEXT: hlgpu.mma fma[%[[A]]], [%[[B]]], %[[ACC]] depth 15
  %sum = hl.dot %a, %b, %acc extent %depth precision ieee {hlgpu.engine = #hlgpu.engine<fma>}
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// CHECK-LABEL: @tf32
hl.kernel @tf32 version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f32
  %start = hl.scalar "start" : f32
  %depth = arith.constant 15 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x16xf32>
  %b = hl.splat %value : tensor<16x8xf32>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK-DAG: %[[LHS:.*]] = hlgpu.round %[[A]]
  // CHECK-DAG: %[[RHS:.*]] = hlgpu.round %[[B]]
  // CHECK: hlgpu.mma sync[%[[LHS]]], [%[[RHS]]], %[[ACC]]
  %sum = hl.dot %a, %b, %acc extent %depth precision tf32 {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// CHECK-LABEL: @bf16x3
hl.kernel @bf16x3 version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f32
  %start = hl.scalar "start" : f32
  %depth = arith.constant 15 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x16xf32>
  %b = hl.splat %value : tensor<16x8xf32>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK: %[[AH:.*]], %[[AL:.*]] = hlgpu.split %[[A]] {{.*}} -> tensor<16x16xbf16>
  // CHECK: %[[BH:.*]], %[[BL:.*]] = hlgpu.split %[[B]]
  // CHECK: hlgpu.mma sync[%[[AL]], %[[AH]], %[[AH]]], [%[[BH]], %[[BL]], %[[BH]]], %[[ACC]] depth 15
  %sum = hl.dot %a, %b, %acc extent %depth precision bf16x3 {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// Tensor cores truncate as they accumulate, so the accumulator is added apart.
// CHECK-LABEL: @tf32x3
hl.kernel @tf32x3 version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f32
  %start = hl.scalar "start" : f32
  %depth = arith.constant 15 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x16xf32>
  %b = hl.splat %value : tensor<16x8xf32>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK: %[[AH:.*]], %[[AL:.*]] = hlgpu.split %[[A]] {{.*}} -> tensor<16x16xf32>
  // CHECK: %[[BH:.*]], %[[BL:.*]] = hlgpu.split %[[B]]
  // CHECK: %[[ZERO:.*]] = hl.splat %cst
  // CHECK: %[[SUM:.*]] = hlgpu.mma sync[%[[AL]], %[[AH]], %[[AH]]], [%[[BH]], %[[BL]], %[[BH]]], %[[ZERO]] depth 15
  // CHECK: arith.addf %[[ACC]], %[[SUM]]
  %sum = hl.dot %a, %b, %acc extent %depth precision tf32x3 {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// FMA takes only f32.
// CHECK-LABEL: @widened
hl.kernel @widened version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : bf16
  %start = hl.scalar "start" : f32
  %depth = arith.constant 7 : i64
  // CHECK: %[[A:.*]] = hl.splat
  // CHECK: %[[B:.*]] = hl.splat
  // CHECK: %[[ACC:.*]] = hl.splat
  %a = hl.splat %value : tensor<16x8xbf16>
  %b = hl.splat %value : tensor<8x8xbf16>
  %acc = hl.splat %start : tensor<16x8xf32>
  // CHECK-DAG: %[[LHS:.*]] = arith.extf %[[A]]
  // CHECK-DAG: %[[RHS:.*]] = arith.extf %[[B]]
  // CHECK: hlgpu.mma fma[%[[LHS]]], [%[[RHS]]], %[[ACC]] depth 7
  %sum = hl.dot %a, %b, %acc extent %depth {hlgpu.engine = #hlgpu.engine<fma>}
      : tensor<16x8xbf16>, tensor<8x8xbf16> -> tensor<16x8xf32>
}

// -----

hl.kernel @unpadded version 1 target <"sm_100a"> stage planned {
  %n = hl.size "N"
  %value = hl.scalar "value" : f32
  %a = hl.splat %value : tensor<8x8xf32>
  // expected-error @+1 {{has a run-time extent, which no dot has after hlgpu-pad-tiles}}
  %sum = hl.dot %a, %a, %a extent %n : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
}

// -----

// CHECK-LABEL: @transposed_operand
hl.kernel @transposed_operand version 1 target <"sm_100a"> stage planned {
  %value = hl.scalar "value" : f32
  %depth = arith.constant 16 : i64
  // CHECK: %[[HIGH:.*]], %[[LOW:.*]] = hlgpu.split {{.*}} : tensor<8x16xf32>
  // CHECK-NEXT: hl.transpose %[[HIGH]]
  // CHECK-NEXT: hl.transpose %[[LOW]]
  %a = hl.splat %value : tensor<16x16xf32>
  %stored = hl.splat %value : tensor<8x16xf32>
  %b = hl.transpose %stored [1, 0] : tensor<8x16xf32> -> tensor<16x8xf32>
  %acc = hl.splat %value : tensor<16x8xf32>
  %sum = hl.dot %a, %b, %acc extent %depth precision bf16x3 {hlgpu.engine = #hlgpu.engine<sync>}
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// -----

!bytes = tensor<64x64xf8E4M3FN>
!single = tensor<64x64xf32>
#wgmma = #hlgpu.engine<wgmma>

// CHECK-LABEL: @hopper
hl.kernel @hopper version 1 target <"sm_90a"> stage planned {
  %n = arith.constant 64 : i64
  %depth = arith.constant 300 : i64
  %e, %s = builtin.unrealized_conversion_cast to !bytes, !single
  %deep, %tall = builtin.unrealized_conversion_cast to tensor<64x512xf8E4M3FN>, tensor<512x64xf8E4M3FN>
  %flat, %h, %low = builtin.unrealized_conversion_cast to tensor<32x64xf16>, tensor<64x64xf16>, tensor<32x64xf32>
  hlgpu.launch "hopper" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.mma wgmma[%low{{.*}}, %high{{.*}}, %high
      %split = hl.dot %s, %s, %s extent %n precision bf16x3 {hlgpu.engine = #wgmma} : !single, !single -> !single
      // wgmma keeps few bits of a sum of fp8 products, so at most 128 of them are summed at once.
      // CHECK: %[[PART:.*]] = hlgpu.mma wgmma{{.*}}xf8E4M3FN>
      // CHECK: arith.addf %{{.*}}, %[[PART]]
      %bytes = hl.dot %e, %e, %s extent %n {hlgpu.engine = #wgmma} : !bytes, !bytes -> !single
      // CHECK: hlgpu.mma wgmma{{.*}}], %{{[0-9]+}} depth 128
      // CHECK: arith.addf
      // CHECK: hlgpu.mma wgmma{{.*}} start 128 depth 256
      // CHECK: arith.addf
      // CHECK: hlgpu.mma wgmma{{.*}} start 256 depth 300
      // CHECK: arith.addf
      %parts = hl.dot %deep, %tall, %s extent %depth {hlgpu.engine = #wgmma} : tensor<64x512xf8E4M3FN>, tensor<512x64xf8E4M3FN> -> !single
      // CHECK:     hlgpu.mma wgmma
      // CHECK-NOT: arith.addf
      %zero = arith.constant 0.0 : f32
      %zeros = hl.splat %zero : !single
      %alone = hl.dot %e, %e, %zeros extent %n {hlgpu.engine = #wgmma} : !bytes, !bytes -> !single
      // CHECK: hlgpu.mma sync{{.*}}xf16>
      %widened = hl.dot %e, %e, %s extent %n {hlgpu.engine = #hlgpu.engine<sync>} : !bytes, !bytes -> !single
      // CHECK:      %[[FLIPPED:.*]] = hlgpu.mma wgmma{{.*}} -> tensor<64x32xf32>
      // CHECK-NEXT: hl.transpose %[[FLIPPED]]
      %flipped = hl.dot %flat, %h, %low extent %n {hlgpu.engine = #hlgpu.engine<wgmma, transposed = true>}
          : tensor<32x64xf16>, tensor<64x64xf16> -> tensor<32x64xf32>
    }
  }
}

// -----

hl.kernel @unmarked version 1 target <"sm_100a"> stage planned {
  %n = arith.constant 8 : i64
  %a = builtin.unrealized_conversion_cast to tensor<8x8xf32>
  // expected-error @+1 {{has no engine, which every dot has after hlgpu-choose-engines}}
  %sum = hl.dot %a, %a, %a extent %n : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
}
