// RUN: tile-opt %s --split-input-file --hlgpu-select-mma --verify-diagnostics | FileCheck %s

// Precision is about f32 operands alone.
// CHECK-LABEL: @narrow
hl.kernel @narrow version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth precision ieee
      : tensor<16x16xf16>, tensor<16x8xf16> -> tensor<16x8xf32>
}

// CHECK-LABEL: @ieee
hl.kernel @ieee version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth precision ieee
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// CHECK-LABEL: @tf32
hl.kernel @tf32 version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth precision tf32
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// CHECK-LABEL: @bf16x3
hl.kernel @bf16x3 version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth precision bf16x3
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// Tensor cores truncate as they accumulate, so the accumulator is added apart.
// CHECK-LABEL: @tf32x3
hl.kernel @tf32x3 version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth precision tf32x3
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}

// One instruction takes 16 elements of bf16.
// CHECK-LABEL: @shallow
hl.kernel @shallow version 1 target <"sm_100a"> stage expanded {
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
  %sum = hl.dot %a, %b, %acc extent %depth
      : tensor<16x8xbf16>, tensor<8x8xbf16> -> tensor<16x8xf32>
}

// -----

hl.kernel @unpadded version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %value = hl.scalar "value" : f32
  %a = hl.splat %value : tensor<8x8xf32>
  // expected-error @+1 {{has a run-time extent, which no dot has after hlgpu-pad-tiles}}
  %sum = hl.dot %a, %a, %a extent %n : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
}

// -----

// CHECK-LABEL: @transposed_operand
hl.kernel @transposed_operand version 1 target <"sm_100a"> stage expanded {
  %value = hl.scalar "value" : f32
  %depth = arith.constant 16 : i64
  // CHECK: %[[HIGH:.*]], %[[LOW:.*]] = hlgpu.split {{.*}} : tensor<8x16xf32>
  // CHECK-NEXT: hl.transpose %[[HIGH]]
  // CHECK-NEXT: hl.transpose %[[LOW]]
  %a = hl.splat %value : tensor<16x16xf32>
  %stored = hl.splat %value : tensor<8x16xf32>
  %b = hl.transpose %stored [1, 0] : tensor<8x16xf32> -> tensor<16x8xf32>
  %acc = hl.splat %value : tensor<16x8xf32>
  %sum = hl.dot %a, %b, %acc extent %depth precision bf16x3
      : tensor<16x16xf32>, tensor<16x8xf32> -> tensor<16x8xf32>
}
