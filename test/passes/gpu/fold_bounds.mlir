// RUN: tile-opt %s --hlgpu-fold-bounds | FileCheck %s

// Each case ends in an hl.index, whose operands show what was folded.
hl.kernel @k version 1 target <"sm_100a"> stage launched {
  // CHECK: %[[N:.*]] = hl.size
  %n = hl.size "N"
  %s = hl.scalar "s" : i64
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %c64 = arith.constant 64 : i64
  %c255 = arith.constant 255 : i64
  %c256 = arith.constant 256 : i64
  // CHECK: ^bb0(%[[X:[a-z0-9]+]]: i64
  hlgpu.launch "k_0" grid(%c4, %c1, %c1) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %begin = arith.muli %x, %c64 : i64

      // Four tiles of 64 in 256 are all whole.
      // CHECK: hl.index %[[X]], %c64_i64{{.*}} : tensor<1xi64>
      %left = arith.subi %c256, %begin : i64
      %whole = arith.minsi %left, %c64 : i64
      %0 = hl.index %x, %whole : tensor<1xi64>

      // In 255, the last is not.
      // CHECK: %[[RAGGED:.*]] = arith.minsi
      // CHECK-NEXT: hl.index %[[X]], %[[RAGGED]] : tensor<2xi64>
      %fewer = arith.subi %c255, %begin : i64
      %ragged = arith.minsi %fewer, %c64 : i64
      %1 = hl.index %x, %ragged : tensor<2xi64>

      // A size is never negative, but a scalar argument may be.
      // CHECK: %[[CLAMPED:.*]] = arith.maxsi
      // CHECK: hl.index %[[N]], %[[CLAMPED]] : tensor<3xi64>
      %clamped = arith.maxsi %s, %c0 : i64
      %size = arith.maxsi %n, %c0 : i64
      %2 = hl.index %size, %clamped : tensor<3xi64>

      // A grid axis with one CTA, and a loop with one iteration.
      // CHECK: hl.index %c0_i64{{.*}}, %c0_i64{{.*}} : tensor<4xi64>
      scf.for %iteration = %c0 to %c1 step %c1 : i64 {
        %3 = hl.index %y, %iteration : tensor<4xi64>
      }

      // A divisor that may be zero gives any value at all.
      // CHECK: %[[GUARDED:.*]] = arith.minsi
      // CHECK-NEXT: hl.index %[[X]], %[[GUARDED]] : tensor<5xi64>
      %quotient = arith.divsi %c4, %x : i64
      %guarded = arith.minsi %quotient, %c64 : i64
      %4 = hl.index %x, %guarded : tensor<5xi64>
    }
  }
}
