// RUN: tile-opt %s --split-input-file --hlgpu-assign-layouts --verify-diagnostics \
// RUN:   --mlir-print-local-scope | FileCheck %s

// Each thread takes 16 bytes, and neighbouring lanes neighbouring runs. Carried and pointwise
// values share the layout.
// CHECK-LABEL: @coalesced
hl.kernel @coalesced version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "coalesced" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.load {{.*}} -> [[TYPE:tensor<8x64xf32, #hlgpu.layout<lanes = \[4, 8, 16, 32, 64\].*>>]]
      // CHECK-NOT: hlgpu.convert
      // CHECK: hl.store {{.*}} : [[TYPE]]
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> tensor<8x64xf32>
      %last = scf.for %iteration = %c0 to %n step %c1 iter_args(%kept = %tile) -> tensor<8x64xf32> : i64 {
        %next = math.exp %kept : tensor<8x64xf32>
        scf.yield %next : tensor<8x64xf32>
      }
      hl.store %last, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : tensor<8x64xf32> -> <f32, 2>
    }
  }
}

// The load and the store both stay coalesced.
// CHECK-LABEL: @two_layouts_meet
hl.kernel @two_layouts_meet version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "two_layouts_meet" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hl.load {{.*}}lanes = [4, 8, 16,
      // CHECK: hlgpu.convert
      // CHECK-NOT: hlgpu.convert
      // CHECK: hl.store {{.*}}lanes = [4, 8, 16,
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> tensor<64x64xf32>
      %flipped = hl.transpose %tile [1, 0] : tensor<64x64xf32> -> tensor<64x64xf32>
      hl.store %flipped, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : tensor<64x64xf32> -> <f32, 2>
    }
  }
}

// One small vector serves as a row and as a column with no conversion.
// CHECK-LABEL: @cheap_tiles_are_recomputed
hl.kernel @cheap_tiles_are_recomputed version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "cheap_tiles_are_recomputed" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK-NOT: hlgpu.convert
      // CHECK: hl.store
      %vector = hl.load %x[%i, %c0] dims [1] extents [%c64] : <f32, 2> -> tensor<64xf32>
      %row = hl.reshape %vector : tensor<64xf32> -> tensor<1x64xf32>
      %column = hl.reshape %vector : tensor<64xf32> -> tensor<64x1xf32>
      %rows = hl.broadcast %row : tensor<1x64xf32> -> tensor<64x64xf32>
      %columns = hl.broadcast %column : tensor<64x1xf32> -> tensor<64x64xf32>
      %outer = arith.mulf %rows, %columns : tensor<64x64xf32>
      hl.store %outer, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : tensor<64x64xf32> -> <f32, 2>
    }
  }
}

// The accumulator has mma.sync's fragments: lanes step by columns 2 and 4, then by rows 1, 2 and 4.
// CHECK-LABEL: @mma
hl.kernel @mma version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f16, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "mma" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f16, 2> -> tensor<64x64xf16>
      %acc = hl.splat %zero : tensor<64x64xf32>
      // CHECK-COUNT-2: hlgpu.convert
      // CHECK: %[[SUM:.*]] = hlgpu.mma {{.*}} -> tensor<64x64xf32, #hlgpu.layout<lanes = [2, 4, 64, 128, 256],
      // CHECK: math.exp %[[SUM]]
      %sum = hlgpu.mma sync [%a], [%a], %acc depth 64
          : [tensor<64x64xf16>], [tensor<64x64xf16>] -> tensor<64x64xf32>
      %exp = math.exp %sum : tensor<64x64xf32>
      hl.store %exp, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : tensor<64x64xf32> -> <f32, 2>
    }
  }
}

// CHECK-LABEL: @reduction_within_warps
hl.kernel @reduction_within_warps version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c16 = arith.constant 16 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "reduction_within_warps" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: hlgpu.warp_reduce sum {{.*}} axis 1 {{.*}} -> tensor<16x1xf32
      // CHECK-NOT: reduce
      // CHECK: hl.store
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> tensor<16x32xf32>
      %sums = hl.reduce sum %tile axis 1 extent %c1024 : tensor<16x32xf32> -> tensor<16xf32>
      hl.store %sums, %y[%c0, %c0] dims [1] extents [%c16] : tensor<16xf32> -> <f32, 2>
    }
  }
}

// CHECK-LABEL: @reduction_across_warps
hl.kernel @reduction_across_warps version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "reduction_across_warps" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[PARTS:.*]] = hlgpu.warp_reduce sum {{.*}} -> tensor<1x4xf32
      // CHECK: %[[ALL:.*]] = hlgpu.convert %[[PARTS]]
      // CHECK: hlgpu.warp_reduce sum %[[ALL]] {{.*}} -> tensor<1x1xf32
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> tensor<1x1024xf32>
      %sums = hl.reduce sum %tile axis 1 extent %c1024 : tensor<1x1024xf32> -> tensor<1xf32>
      hl.store %sums, %y[%c0, %c0] dims [1] extents [%c1] : tensor<1xf32> -> <f32, 2>
    }
  }
}

// -----

hl.kernel @hopeless version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>
  hlgpu.launch "hopeless" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{each thread would hold 8192 elements of this tile, and the limit is 2048}}
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> tensor<1024x1024xf32>
      hl.store %tile, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : tensor<1024x1024xf32> -> <f32, 2>
    }
  }
}

// -----

// Each warp has its own rows of the left operand, but all four need the whole right one.
// CHECK-LABEL: @shared_split
hl.kernel @shared_split version 1 target <"sm_100a"> stage specialized {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%c64, %c64] {aligned_base} : <f32, 2>
  hlgpu.launch "shared_split" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[LEFT:.*]], %{{.*}} = hlgpu.split {{.*}} : tensor<64x64xf32
      // CHECK: %[[RIGHT:.*]], %{{.*}} = hlgpu.split {{.*}} : tensor<64x8xf32
      // CHECK: %[[SHARED:.*]] = hlgpu.convert %[[RIGHT]]
      // CHECK: hlgpu.mma sync[%[[LEFT]]], [%[[SHARED]]]
      %lefts = hlgpu.alloc slots 1 : <tensor<64x64xf32>>
      %rights = hlgpu.alloc slots 1 : <tensor<64x8xf32>>
      %a = hlgpu.read %lefts : <tensor<64x64xf32>> -> tensor<64x64xf32>
      %b = hlgpu.read %rights : <tensor<64x8xf32>> -> tensor<64x8xf32>
      %aHigh, %aLow = hlgpu.split %a : tensor<64x64xf32> -> tensor<64x64xbf16>
      %bHigh, %bLow = hlgpu.split %b : tensor<64x8xf32> -> tensor<64x8xbf16>
      %acc = hl.splat %zero : tensor<64x8xf32>
      %sum = hlgpu.mma sync [%aHigh], [%bHigh], %acc depth 64
          : [tensor<64x64xbf16>], [tensor<64x8xbf16>] -> tensor<64x8xf32>
      hl.store %sum, %y[%c0, %c0] dims [0, 1] extents [%c64, %c64] : tensor<64x8xf32> -> <f32, 2>
    }
  }
}

// -----

!sums = tensor<64x64xf32>
hl.kernel @vectors_beside_tiles version 1 target <"sm_100a"> stage specialized {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %x = hl.tensor input "x" [%c64, %c64] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c64, %c64] {aligned_base} : <f32, 2>

  // A column is loaded once, and each warp has all of it.
  // CHECK-LABEL: "small"
  // CHECK: hl.load {{.*}} -> tensor<64xf32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [0, 0]>>
  hlgpu.launch "small" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %column = hl.load %x[%c0, %c0] dims [0] extents [%c64] : <f32, 2> -> tensor<64xf32>
      %row = hl.reshape %column : tensor<64xf32> -> tensor<1x64xf32>
      %upright = hl.reshape %column : tensor<64xf32> -> tensor<64x1xf32>
      %rows = hl.broadcast %row : tensor<1x64xf32> -> !sums
      %columns = hl.broadcast %upright : tensor<64x1xf32> -> !sums
      %outer = arith.mulf %rows, %columns : !sums
      hl.store %outer, %y[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }

  // One that only scales an accumulator's rows is made in their layout.
  // CHECK-LABEL: "scales"
  // CHECK:     hl.load
  // CHECK-NOT: hlgpu.convert
  // CHECK:     hl.store
  hlgpu.launch "scales" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %one = arith.constant 1.0 : f16
      %zero = arith.constant 0.0 : f32
      %ones = hl.splat %one : tensor<64x64xf16>
      %zeros = hl.splat %zero : !sums
      %sum = hlgpu.mma sync [%ones], [%ones], %zeros depth 64 : [tensor<64x64xf16>], [tensor<64x64xf16>] -> !sums
      %column = hl.load %x[%c0, %c0] dims [0] extents [%c64] : <f32, 2> -> tensor<64xf32>
      %power = math.exp %column : tensor<64xf32>
      %upright = hl.reshape %power : tensor<64xf32> -> tensor<64x1xf32>
      %scales = hl.broadcast %upright : tensor<64x1xf32> -> !sums
      %scaled = arith.mulf %sum, %scales : !sums
      hl.store %scaled, %y[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }

  // A thread's 256 elements of a buffer are not held from one use to the next.
  // CHECK-LABEL: "large"
  // CHECK-COUNT-2: hlgpu.read
  hlgpu.launch "large" grid(%c1, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %buffer = hlgpu.alloc slots 1 : <tensor<128x64xf32>>
      %tile = hlgpu.read %buffer : <tensor<128x64xf32>> -> tensor<128x64xf32>
      hl.store %tile, %y[%c0, %c0] dims [0, 1] extents [%c64, %c64] : tensor<128x64xf32> -> <f32, 2>
      hl.store %tile, %y[%i, %c0] dims [0, 1] extents [%c64, %c64] : tensor<128x64xf32> -> <f32, 2>
    }
  }
}

// -----

!tile = tensor<8x64xf32>

hl.kernel @condition version 1 target <"sm_100a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1024 = arith.constant 1024 : i64
  %x = hl.tensor input "x" [%c1024, %c1024] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c1024, %c1024] {aligned_base} : <f32, 2>

  // Both branches yield the layout of the result, so nothing is converted.
  // CHECK-LABEL: "condition"
  // CHECK:     hl.load {{.*}} -> [[TYPE:tensor<8x64xf32, #hlgpu.layout<lanes = \[4, 8, 16, 32, 64\].*>>]]
  // CHECK-NOT: hlgpu.convert
  // CHECK:     scf.if %{{.*}} -> ([[TYPE]])
  // CHECK-NOT: hlgpu.convert
  // CHECK:     hl.store {{.*}} : [[TYPE]]
  hlgpu.launch "condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : <f32, 2> -> !tile
      %holds = arith.cmpi ne, %i, %j : i64
      %either = scf.if %holds -> !tile {
        %power = math.exp %tile : !tile
        scf.yield %power : !tile
      } else {
        scf.yield %tile : !tile
      }
      hl.store %either, %y[%c0, %c0] dims [0, 1] extents [%c1024, %c1024] : !tile -> <f32, 2>
    }
  }
}

// -----

!tile = tensor<16x128xf32>

hl.kernel @carried_rows version 1 target <"sm_90a"> stage specialized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %x = hl.tensor input "x" [%c128, %c128] {aligned_base} : <f32, 2>
  %y = hl.tensor output "y" [%c128, %c128] {aligned_base} : <f32, 2>

  // Every iteration sums the rows of a carried tile, so only eight lanes share a row.
  // CHECK-LABEL: "carried_rows"
  // CHECK:     hl.load {{.*}}lanes = [4, 8, 16, 256, 128]
  // CHECK-NOT: hlgpu.convert
  // CHECK:     hl.store {{.*}}lanes = [4, 8, 16, 256, 128]
  hlgpu.launch "carried_rows" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.load %x[%c0, %c0] dims [0, 1] extents [%c128, %c128] : <f32, 2> -> !tile
      %last = scf.for %iteration = %c0 to %n step %c1 iter_args(%kept = %tile) -> !tile : i64 {
        %sums = hl.reduce sum %kept axis 1 extent %c128 : !tile -> tensor<16xf32>
        %column = hl.reshape %sums : tensor<16xf32> -> tensor<16x1xf32>
        %spread = hl.broadcast %column : tensor<16x1xf32> -> !tile
        %next = arith.addf %kept, %spread : !tile
        scf.yield %next : !tile
      }
      hl.store %last, %y[%c0, %c0] dims [0, 1] extents [%c128, %c128] : !tile -> <f32, 2>
    }
  }
}
