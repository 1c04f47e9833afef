// A tile that TMA has copied is used where it lies, in either orientation.
// RUN: tile-opt %S/../inputs/dots.mlir --to-selected=from=expanded --hlgpu-buffer-loads \
// RUN:   --hlgpu-stage-operands | FileCheck %s --implicit-check-not=hlgpu.read
// CHECK-LABEL: @chained
// CHECK: %[[Q:.*]] = hlgpu.pop %[[QUERIES:[0-9]+]]
// CHECK: %[[K:.*]] = hlgpu.pop %[[KEYS:[0-9]+]]
// CHECK: hlgpu.mma wgmma[%[[QUERIES]]] at %[[Q]], [%[[KEYS]]] at %[[K]] transposed,
// CHECK: %[[WEIGHTS:.*]] = arith.truncf
// CHECK: hlgpu.mma wgmma[%[[WEIGHTS]]], [%[[KEYS]]] at %[[K]],

// One that threads have loaded is written once, where it is made.
// RUN: tile-opt %S/../inputs/dots.mlir --to-selected=from=expanded --hlgpu-stage-operands \
// RUN:   | FileCheck %s --check-prefix=LOADED
// LOADED-LABEL: @chained
// LOADED:     hlgpu.write %{{.*}}, %[[QUERIES:[0-9]+]]
// LOADED:     scf.for
// LOADED:     hlgpu.write %{{.*}}, %[[KEYS:[0-9]+]]
// LOADED:     hlgpu.mma wgmma[%[[QUERIES]]], [%[[KEYS]]] transposed,
// LOADED-NOT: hlgpu.write
// LOADED:     hlgpu.mma wgmma[%{{.*}}], [%[[KEYS]]],

// Only 16-bit operands can be read across the contracted axis.
// RUN: tile-opt %s --hlgpu-stage-operands | FileCheck %s --check-prefix=WIDE
// WIDE: %[[TURNED:.*]] = hl.transpose %{{.*}} [1, 0] : tensor<8x16xf32> -> tensor<16x8xf32>
// WIDE: hlgpu.write %[[TURNED]], %[[BUFFER:[0-9]+]]
// WIDE: hlgpu.mma wgmma[%{{.*}}], [%[[BUFFER]]] transposed,
hl.kernel @wide version 1 target <"sm_90a"> stage selected {
  %a, %b, %c = builtin.unrealized_conversion_cast to tensor<64x8xf32>, tensor<8x16xf32>, tensor<64x16xf32>
  %c0 = arith.constant 0 : i64
  %y = hl.tensor output "y" [%c0, %c0] : <f32, 2>
  %sum = hlgpu.mma wgmma [%a], [%b], %c depth 8 : [tensor<64x8xf32>], [tensor<8x16xf32>] -> tensor<64x16xf32>
  hlgpu.launch "wide" grid(%c0, %c0, %c0) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%c0, %c0] : tensor<64x16xf32> -> <f32, 2>
    }
  }
}

// The transpose of a sum that a loop has made is in the wrong warps, so the MMA reads it where it is
// written.
// WIDE-LABEL: @from_a_loop
// WIDE:       arith.truncf
// WIDE-NEXT:  %[[SUMS:[0-9]+]] = hlgpu.alloc
// WIDE:       hlgpu.mma wgmma[%[[SUMS]]] transposed,
hl.kernel @from_a_loop version 1 target <"sm_90a"> stage selected {
  %a, %zeros = builtin.unrealized_conversion_cast to tensor<64x64xbf16>, tensor<64x64xf32>
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %n = hl.size "N"
  %y = hl.tensor output "y" [%c0, %c0] : <f32, 2>
  hlgpu.launch "from_a_loop" grid(%c0, %c0, %c0) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %total = scf.for %step = %c0 to %n step %c1 iter_args(%acc = %zeros) -> tensor<64x64xf32> : i64 {
        %next = hlgpu.mma wgmma [%a], [%a], %acc depth 64 : [tensor<64x64xbf16>], [tensor<64x64xbf16>] -> tensor<64x64xf32>
        scf.yield %next : tensor<64x64xf32>
      }
      %narrow = arith.truncf %total : tensor<64x64xf32> to tensor<64x64xbf16>
      %turned = hl.transpose %narrow [1, 0] : tensor<64x64xbf16> -> tensor<64x64xbf16>
      %sum = hlgpu.mma wgmma [%turned], [%a], %zeros depth 64 : [tensor<64x64xbf16>], [tensor<64x64xbf16>] -> tensor<64x64xf32>
      hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%c0, %c0] : tensor<64x64xf32> -> <f32, 2>
    }
  }
}
