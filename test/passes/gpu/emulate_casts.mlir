// RUN: tile-opt %s --hlgpu-emulate-casts | FileCheck %s --check-prefixes=FP8,NEW
// RUN: sed s/sm_90a/sm_89/ %s | tile-opt --hlgpu-emulate-casts | FileCheck %s --check-prefixes=FP8,OLD
// RUN: sed s/sm_90a/sm_86/ %s | tile-opt --hlgpu-emulate-casts \
// RUN:   | FileCheck %s --check-prefixes=BITS,OLD --implicit-check-not=fp8_cast
// RUN: sed s/sm_90a/sm_80/ %s | tile-opt --hlgpu-emulate-casts \
// RUN:   | FileCheck %s --check-prefixes=BITS,OLD --implicit-check-not=fp8_cast

hl.kernel @k version 1 target <"sm_90a"> stage selected {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<64xf32>
      // FP8: hl.fp8_cast
      // BITS: hl.bitcast %{{.*}} : tensor<64xi8> -> tensor<64xf8E4M3FN>
      %codes = hl.fp8_cast %tile : tensor<64xf32> -> tensor<64xf8E4M3FN>
      // NEW: arith.sitofp %{{.*}} : i64 to bf16
      // OLD-COUNT-3: arith.select {{.*}} : i64
      // OLD-NEXT: arith.sitofp %{{.*}} : i64 to f32
      // OLD-NEXT: arith.truncf
      %narrow = arith.sitofp %i : i64 to bf16
    }
  }
}
