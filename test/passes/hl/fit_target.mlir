// RUN: tile-opt %s --hl-fit-target=arch=sm_90a | FileCheck %s --check-prefixes=CHECK,FP8,NEW
// RUN: tile-opt %s --hl-fit-target=arch=sm_89 | FileCheck %s --check-prefixes=CHECK,FP8,OLD \
// RUN:   --implicit-check-not=packed
// RUN: tile-opt %s --hl-fit-target=arch=sm_86 | FileCheck %s --check-prefixes=CHECK,BITS,OLD \
// RUN:   --implicit-check-not=fp8_cast --implicit-check-not=packed
// RUN: tile-opt %s --hl-fit-target=arch=sm_80 | FileCheck %s --check-prefixes=CHECK,BITS,OLD \
// RUN:   --implicit-check-not=fp8_cast --implicit-check-not=packed

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<64xf32>
    // FP8: hl.fp8_cast
    // BITS: hl.bitcast %{{.*}} : tensor<64xi8> -> tensor<64xf8E4M3FN>
    %codes = hl.fp8_cast %tile : tensor<64xf32> -> tensor<64xf8E4M3FN>
    // NEW: arith.sitofp %{{.*}} : i64 to bf16
    // OLD-COUNT-3: arith.select {{.*}} : i64
    // OLD-NEXT: arith.sitofp %{{.*}} : i64 to f32
    // OLD-NEXT: arith.truncf
    %narrow = arith.sitofp %i : i64 to bf16
    // CHECK: hl.atomic add
    // NEW-SAME: {packed}
    %a = hl.atomic add %tile, %x[%i] dims [0] extents [%n] indexed [] : tensor<64xf32> -> <f32, 1>
    // CHECK: hl.atomic max
    // CHECK-NOT: packed
    %b = hl.atomic max %tile, %x[%i] dims [0] extents [%n] indexed [] : tensor<64xf32> -> <f32, 1>
  }
}

// CHECK-LABEL: @launched
hl.kernel @launched version 1 {
  %n = hl.size "N"
  // NEW: warps 4 attributes {overlaps} {
  // OLD: warps 4 {
  hlgpu.launch "launched" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
  }
}
