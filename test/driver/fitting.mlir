// A kernel that does not fit gives up its most demanding dots and accesses, and is compiled again.
// RUN: split-file %s %t

// Of 128, 64 and 128 KiB, giving up the first is enough.
// RUN: tilec compile %t/shared.mlir --arch sm_100a --emit hlgpu \
// RUN:   --config '{"num_warps": 32, "indexing": ["tensor_descriptor", "tensor_descriptor", "tensor_descriptor", "pointer", "pointer"]}' \
// RUN:   2>&1 | FileCheck %s --check-prefix=SHARED --implicit-check-not=remark: --implicit-check-not=hlgpu.push
// SHARED:         shared.mlir:11:{{.*}} remark: this access to 'x' does not use TMA: there is no room in shared memory
// SHARED-COUNT-2: hlgpu.push

// RUN: tilec compile %t/tensor.mlir --arch sm_100a --emit hlgpu --config '{"num_warps": 32, "mma": "tcgen05"}' \
// RUN:   2>&1 | FileCheck %s --check-prefix=TENSOR --implicit-check-not=remark: --implicit-check-not=tensor_mma
// TENSOR: remark: this dot uses mma.sync: there is no room in tensor memory
// TENSOR: hlgpu.mma sync

//--- shared.mlir
hl.kernel @shared version 1 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %n = arith.constant 256 : i64
  %x = hl.tensor input "x" [%n, %n] : <f32, 2>
  %y = hl.tensor output "y" [%n, %n] : <f32, 2>
  hl.loop [%c1] {
  ^bb0(%i: i64):
    %a = hl.load %x[%c0, %c0] dims [0, 1] extents [%c128, %n] : <f32, 2> -> tensor<128x256xf32>
    %b = hl.load %x[%c64, %c0] dims [0, 1] extents [%c64, %n] : <f32, 2> -> tensor<64x256xf32>
    %c = hl.load %x[%c128, %c0] dims [0, 1] extents [%c128, %n] : <f32, 2> -> tensor<128x256xf32>
    %sum = arith.addf %a, %c : tensor<128x256xf32>
    hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%c128, %n] : tensor<128x256xf32> -> <f32, 2>
    hl.store %b, %y[%c128, %c0] dims [0, 1] extents [%c64, %n] : tensor<64x256xf32> -> <f32, 2>
  }
}

//--- tensor.mlir
hl.kernel @tensor version 1 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c16 = arith.constant 16 : i64
  %c256 = arith.constant 256 : i64
  %n = arith.constant 512 : i64
  %one = arith.constant 1.0 : f16
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%c256, %n] : <f32, 2>
  hl.loop [%c1] {
  ^bb0(%i: i64):
    %a = hl.splat %one : tensor<256x16xf16>
    %b = hl.splat %one : tensor<16x512xf16>
    %c = hl.splat %zero : tensor<256x512xf32>
    %sum = hl.dot %a, %b, %c extent %c16 : tensor<256x16xf16>, tensor<16x512xf16> -> tensor<256x512xf32>
    hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%c256, %n] : tensor<256x512xf32> -> <f32, 2>
  }
}
