// IR that the verifiers pass, but that no kernel traces to.
// DEFINE: %{reject} = %rejected tilec compile %s --emit ptx >> %t
// RUN: rm -f %t

// RUN: %{reject}
// CHECK: ir.mlir: error: the file must hold one hl.kernel, or one that --kernel names

// RUN: %{reject} --kernel fixed --set N=8
// CHECK: ir.mlir: error: --set N=8: in IR, only a dynamic size can be set, from 0 to 2^40
// RUN: %{reject} --kernel fixed --set dtype=f32
// CHECK: ir.mlir: error: --set dtype=f32: in IR, only a dynamic size can be set
hl.kernel @fixed version 1 options {dtype = "f16"} {
  %n = hl.size "N" = 4
}

// RUN: %{reject} --kernel lowered
hl.kernel @lowered version 1 {
  // CHECK: :[[@LINE+1]]: error: only hl IR can be compiled, and this has {{'?}}hlgpu.barrier
  hlgpu.barrier
}

// RUN: %{reject} --kernel double
hl.kernel @double version 1 {
  // CHECK: :[[@LINE+1]]: error: 'f80' is not a scalar or tile of one of the language's dtypes
  %one = arith.constant 1.0 : f80
}

// RUN: %{reject} --kernel unknown_block
hl.kernel @unknown_block version 1 {
  %n = hl.size "N" = 4
  %block = hl.block 0 of %n
  // CHECK: :[[@LINE+1]]: error: each size of {{.*}} must be at least 1, or name an hl.block of the kernel
  %tile = hl.splat %n : tensor<?xi64, #hl.blocks<1>>
}

// RUN: %{reject} --kernel no_block
hl.kernel @no_block version 1 {
  %n = hl.size "N" = 4
  // CHECK: :[[@LINE+1]]: error: each size of 'tensor<?xi64>' must be at least 1
  %tile = hl.splat %n : tensor<?xi64>
}

// RUN: %{reject} --kernel far_block
hl.kernel @far_block version 1 {
  %n = hl.size "N" = 4
  // CHECK: :[[@LINE+1]]: error: blocks are numbered from 0, and the kernel has 1
  %block = hl.block 99999999999 of %n
}

// RUN: %{reject} --kernel table
hl.kernel @table version 1 {
  // CHECK: :[[@LINE+1]]: error: a constant tile must have the same value in every lane
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
}

// RUN: FileCheck %s < %t
