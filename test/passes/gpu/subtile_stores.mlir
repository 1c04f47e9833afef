// RUN: tile-opt %s --hlgpu-subtile-stores --verify-diagnostics | FileCheck %s

// Each thread holds every column bit from 32 up, or all but the bit 128.
#rows = #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [128, 256]>
#halves = #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [256, 128]>
!narrow = tensor<8x128xf32>
!wide = tensor<8x256xf32>

// CHECK-LABEL: @two
// CHECK:      %[[HALF:.*]] = hlgpu.alloc slots 1 : <tensor<8x64xf32>>
// CHECK-NEXT: %[[LEFT:.*]] = hlgpu.subtile %[[TILE:.*]] first 0 skipped 64
// CHECK-NEXT: hlgpu.write %[[LEFT]], %[[HALF]]
// CHECK:      hlgpu.store_async %[[HALF]], %{{.*}}[%c0_i64, %c0_i64]
// CHECK-NEXT: %[[RIGHT:.*]] = hlgpu.subtile %[[TILE]] first 64 skipped 64
// CHECK-NEXT: hlgpu.drain %[[HALF]]
// CHECK-NEXT: hlgpu.write %[[RIGHT]], %[[HALF]]
// CHECK:      hlgpu.store_async %[[HALF]], %{{.*}}[%c0_i64, %c64_i64
// CHECK-NEXT: hlgpu.drain %[[HALF]]
hl.kernel @two version 1 target <"sm_90a"> stage distributed {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c128 = arith.constant 128 : i64
  %y = hl.tensor output "y" [%c8, %c128] {aligned_base} : <f32, 2>
  %tile = builtin.unrealized_conversion_cast to tensor<8x128xf32, #rows>
  hlgpu.launch "two" grid(%c8, %c8, %c8) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %whole = hlgpu.alloc slots 1 : <!narrow>
      hlgpu.write %tile, %whole : tensor<8x128xf32, #rows> -> <!narrow>
      hlgpu.store_async %whole, %y[%c0, %c0] dims [0, 1] extents [%c8, %c128]
          {hl.subtile = #hl.subtile_config<count = 2>} : <!narrow> -> <f32, 2>
      hlgpu.drain %whole : !hlgpu.buffer<!narrow>
    }
  }
}

// Warps divide the columns in half, so a piece has some from each half. Two buffers take turns.
// CHECK-LABEL: @four
// CHECK:      %[[EVEN:.*]] = hlgpu.alloc slots 1 : <tensor<8x64xf32>>
// CHECK-NEXT: %[[ODD:.*]] = hlgpu.alloc slots 1 : <tensor<8x64xf32>>
// CHECK:      hlgpu.store_async %[[EVEN]], {{.*}} {adds, skipped = 96 : i64}
// CHECK:      hlgpu.write %{{.*}}, %[[ODD]]
// CHECK-NEXT: hlgpu.drain %[[EVEN]] :
// CHECK:      hlgpu.store_async %[[ODD]], %{{.*}}[%c0_i64, %c32_i64
// CHECK:      hlgpu.write %{{.*}}, %[[EVEN]]
// CHECK-NEXT: hlgpu.drain %[[ODD]] :
// CHECK:      hlgpu.store_async %[[EVEN]], %{{.*}}[%c0_i64, %c64_i64
// CHECK-NOT:  hlgpu.drain
// CHECK:      hlgpu.store_async %[[ODD]], %{{.*}}[%c0_i64, %c96_i64
// CHECK-NEXT: hlgpu.drain %[[EVEN]], %[[ODD]] :
hl.kernel @four version 1 target <"sm_100a"> stage distributed {
  %c0 = arith.constant 0 : i64
  %c8 = arith.constant 8 : i64
  %c256 = arith.constant 256 : i64
  %y = hl.tensor output "y" [%c8, %c256] {aligned_base} : <f32, 2>
  %tile = builtin.unrealized_conversion_cast to tensor<8x256xf32, #halves>
  hlgpu.launch "four" grid(%c8, %c8, %c8) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %whole = hlgpu.alloc slots 1 : <!wide>
      hlgpu.write %tile, %whole : tensor<8x256xf32, #halves> -> <!wide>
      // expected-remark @+1 {{this store goes out in 4 pieces, not 8: each piece needs some of every thread's elements}}
      hlgpu.store_async %whole, %y[%c0, %c0] dims [0, 1] extents [%c8, %c256]
          {adds, hl.subtile = #hl.subtile_config<count = 8>} : <!wide> -> <f32, 2>
      hlgpu.drain %whole : !hlgpu.buffer<!wide>
      // expected-remark @+1 {{this store is not subtiled: it does not use TMA}}
      hl.store %tile, %y[%c0, %c0] dims [0, 1] extents [%c8, %c256]
          {hl.subtile = #hl.subtile_config<count = 8>} : tensor<8x256xf32, #halves> -> <f32, 2>
    }
  }
}
