// RUN: tile-opt %s --hlgpu-unmask-loads | FileCheck %s

!tile = tensor<256xbf16>

hl.kernel @shifted version 1 target <"sm_90a"> stage padded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c256 = arith.constant 256 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <bf16, 1>
  %y = hl.tensor output "y" [%n] {aligned_base} : <bf16, 1>
  hlgpu.launch "shifted" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %begin = arith.muli %i, %c256 : i64
      %shifted = arith.subi %begin, %c1 : i64
      // CHECK: %[[EXTENT:.*]] = arith.minsi
      %extent = arith.minsi %n, %c256 : i64

      // The store stops where the load would.
      // CHECK: hl.load {{.*}} extents[%c256
      %taps = hl.load %x[%shifted] dims [0] extents [%extent] : <bf16, 1> -> !tile
      %doubled = arith.addf %taps, %taps : !tile
      hl.store %doubled, %y[%begin] dims [0] extents [%extent] : !tile -> <bf16, 1>

      // This store sees the zeros past the extent, and so does the sum.
      // CHECK-COUNT-2: hl.load {{.*}} extents[%[[EXTENT]]]
      %stored = hl.load %x[%shifted] dims [0] extents [%extent] : <bf16, 1> -> !tile
      hl.store %stored, %y[%begin] dims [0] extents [%c256] : !tile -> <bf16, 1>
      %summed = hl.load %x[%shifted] dims [0] extents [%extent] : <bf16, 1> -> !tile
      %sum = hl.reduce sum %summed axis 0 extent %c256 : !tile -> tensor<bf16>

      // An aligned load clears whole vectors at no cost, and reads less.
      // CHECK: hl.load {{.*}} extents[%[[EXTENT]]]
      %aligned = hl.load %x[%begin] dims [0] extents [%extent] : <bf16, 1> -> !tile
      hl.store %aligned, %y[%begin] dims [0] extents [%extent] : !tile -> <bf16, 1>
    }
  }
}
