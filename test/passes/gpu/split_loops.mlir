// RUN: tile-opt %s --hlgpu-split-loops | FileCheck %s

// Unrolled 256 times for one warp, the pieces would be too long to compile.
// RUN: sed 's/warps [0-9]*/warps 1/; s/<stages = 3/&, unroll = 256/' %s \
// RUN:   | tile-opt --hlgpu-split-loops | FileCheck %s --check-prefix=LONG
// LONG-COUNT-6: scf.for
// LONG-NOT:     scf.for

!tile = tensor<64x64xf32>
!indices = tensor<64x64xi64>
#stages = #hl.loop_config<stages = 3>

// CHECK-LABEL: @ragged
hl.kernel @ragged version 1 target <"sm_90a"> stage padded {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  // CHECK: %[[COUNT:.*]] = arith.ceildivsi
  %count = arith.ceildivsi %n, %c64 : i64
  hlgpu.launch "ragged" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%bx: i64, %by: i64, %bz: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !tile
      // CHECK: %[[WHOLE:.*]] = arith.minsi %[[COUNT]],
      // CHECK: %[[PART:.*]] = scf.for {{.*}} = %c0_i64 to %[[WHOLE]]
      // CHECK-NOT: hl.mask
      // CHECK: hl.load {{.*}} extents[%c64_i64{{[_0-9]*}}, %c64_i64]
      // CHECK-NOT: hl.mask
      // CHECK: } {hl.loop = #hl.loop_config<stages = 3>}
      // CHECK-NEXT: scf.for {{.*}} = %[[WHOLE]] to %[[COUNT]] {{.*}} = %[[PART]])
      // CHECK: hl.mask
      // CHECK: } {hl.loop = #hl.loop_config<stages = 3>}
      %sum = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %zeros) -> (!tile) : i64 {
        %begin = arith.muli %i, %c64 : i64
        %left = arith.subi %n, %begin : i64
        %extent = arith.minsi %left, %c64 : i64
        %values = hl.load %x[%begin, %c0] dims [0, 1] extents [%extent, %c64] : <f32, 2> -> !tile
        %weights = math.exp %acc : !tile
        %clean = hl.mask %weights, %zeros extents [%c64, %extent] : !tile
        %next = hl.dot %clean, %values, %acc extent %c64 : !tile, !tile -> !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}

      // A matmul's loads fill their own padding.
      // CHECK-NEXT: scf.for {{.*}} = %c0_i64 to %[[COUNT]]
      %product = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %sum) -> (!tile) : i64 {
        %begin = arith.muli %i, %c64 : i64
        %left = arith.subi %n, %begin : i64
        %extent = arith.minsi %left, %c64 : i64
        %a = hl.load %x[%c0, %begin] dims [0, 1] extents [%c64, %extent] : <f32, 2> -> !tile
        %b = hl.load %x[%begin, %c0] dims [0, 1] extents [%extent, %c64] : <f32, 2> -> !tile
        %next = hl.dot %a, %b, %acc extent %c64 : !tile, !tile -> !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}

      // This loop waits for memory, with its mask or without.
      // CHECK: scf.for {{.*}} = %c0_i64 to %[[COUNT]]
      // CHECK-NOT: scf.for
      %total = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %product) -> (!tile) : i64 {
        %begin = arith.muli %i, %c64 : i64
        %left = arith.subi %n, %begin : i64
        %extent = arith.minsi %left, %c64 : i64
        %values = hl.load %x[%c0, %begin] dims [0, 1] extents [%c64, %extent] : <f32, 2> -> !tile
        %added = arith.addf %acc, %values : !tile
        %next = hl.mask %added, %acc extents [%c64, %extent] : !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}
      hl.store %total, %x[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !tile -> <f32, 2>
    }
  }
}

// The rows are 512 to 575. Blocks of columns before the ninth pass `gap >= 0` whole, and those from
// the fifth on pass `gap < 320`.
// CHECK-LABEL: @window
hl.kernel @window version 1 target <"sm_90a"> stage padded {
  %n = hl.size "N"
  %x = hl.tensor output "x" [%n, %n] : <f32, 2>
  %any = hl.scalar "any" : i64
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c12 = arith.constant 12 : i64
  %c64 = arith.constant 64 : i64
  %c320 = arith.constant 320 : i64
  %c512 = arith.constant 512 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "window" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%bx: i64, %by: i64, %bz: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !tile
      %line = hl.index %c512, %c64 : tensor<64xi64>
      %column = hl.reshape %line : tensor<64xi64> -> tensor<64x1xi64>
      %rows = hl.broadcast %column : tensor<64x1xi64> -> !indices
      %low = hl.splat %c0 : !indices
      %high = hl.splat %c320 : !indices
      // CHECK: scf.for {{.*}} = %c0_i64 to %c4_i64
      // CHECK-NOT: arith.cmpi sge
      // CHECK: arith.cmpi slt
      // CHECK: arith.select
      // CHECK: scf.for {{.*}} = %c4_i64{{[_0-9]*}} to %c8_i64
      // CHECK-NEXT: math.exp
      // CHECK-NEXT: scf.yield
      // CHECK: scf.for {{.*}} = %c8_i64{{[_0-9]*}} to %c12_i64
      // CHECK: arith.cmpi sge
      // CHECK: arith.cmpi slt
      %banded = scf.for %i = %c0 to %c12 step %c1 iter_args(%acc = %zeros) -> (!tile) : i64 {
        %begin = arith.muli %i, %c64 : i64
        %keys = hl.index %begin, %c64 : tensor<64xi64>
        %row = hl.reshape %keys : tensor<64xi64> -> tensor<1x64xi64>
        %columns = hl.broadcast %row : tensor<1x64xi64> -> !indices
        %gap = arith.subi %rows, %columns : !indices
        %past = arith.cmpi sge, %gap, %low : !indices
        %near = arith.cmpi slt, %gap, %high : !indices
        %visible = arith.andi %past, %near : tensor<64x64xi1>
        %scores = math.exp %acc : !tile
        %next = arith.select %visible, %scores, %zeros : tensor<64x64xi1>, !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}

      // This mask says what to hide. Its bound is checked to be far from overflow, or else the first
      // piece is empty.
      // CHECK: arith.cmpi sge, %[[ANY:.*]], %c-18014398509481984_i64
      // CHECK: arith.cmpi sle, %[[ANY]], %c18014398509481984_i64
      // CHECK: arith.select {{.*}}, %c0_i64 : i64
      // CHECK: scf.for {{.*}} = %c0_i64 to %[[LAST:[0-9]+]]
      // CHECK-NEXT: math.exp
      // CHECK-NEXT: scf.yield
      // CHECK: scf.for {{.*}} = %[[LAST]] to %c12_i64
      %limit = hl.splat %any : !indices
      %cut = scf.for %i = %c0 to %c12 step %c1 iter_args(%acc = %banded) -> (!tile) : i64 {
        %begin = arith.muli %i, %c64 : i64
        %keys = hl.index %begin, %c64 : tensor<64xi64>
        %row = hl.reshape %keys : tensor<64xi64> -> tensor<1x64xi64>
        %columns = hl.broadcast %row : tensor<1x64xi64> -> !indices
        %hidden = arith.cmpi sge, %columns, %limit : !indices
        %scores = math.exp %acc : !tile
        %next = arith.select %hidden, %zeros, %scores : tensor<64x64xi1>, !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}

      // No iteration of this loop has a mask that is all true.
      // CHECK: scf.for {{.*}} = %c0_i64 to %c12_i64
      // CHECK: arith.select
      // CHECK-NOT: scf.for
      %never = scf.for %i = %c0 to %c12 step %c1 iter_args(%acc = %cut) -> (!tile) : i64 {
        %twice = arith.muli %i, %c2 : i64
        %begin = arith.addi %twice, %c512 : i64
        %keys = hl.index %begin, %c64 : tensor<64xi64>
        %row = hl.reshape %keys : tensor<64xi64> -> tensor<1x64xi64>
        %columns = hl.broadcast %row : tensor<1x64xi64> -> !indices
        %visible = arith.cmpi sge, %rows, %columns : !indices
        %scores = math.exp %acc : !tile
        %next = arith.select %visible, %scores, %zeros : tensor<64x64xi1>, !tile
        scf.yield %next : !tile
      } {hl.loop = #stages}
      hl.store %never, %x[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !tile -> <f32, 2>
    }
  }
}
