// RUN: tile-opt %s --hl-assume-required | FileCheck %s
// RUN: tile-opt %s --hl-assume-required --hlgpu-lower-loops --to-padded=from=launched \
// RUN:   | FileCheck %s --check-prefix=USED

hl.kernel @k version 1 target <"sm_100a"> stage bound {
  // CHECK: "N" {required_multiple = 96 : i64}
  %n = hl.size "N"
  // CHECK: "M" {required_least = 1 : i64, required_most = 63 : i64}
  %m = hl.size "M"
  // Neither side of a disjunction is sure, and a relation has no constant.
  // CHECK: "K"{{$}}
  %k = hl.size "K"
  %x = hl.tensor output "x" [%n] : <i64, 1>
  %true = arith.constant true
  %c0 = arith.constant 0 : i64
  %c3 = arith.constant 3 : i64
  %c32 = arith.constant 32 : i64
  %c48 = arith.constant 48 : i64
  %c64 = arith.constant 64 : i64

  %by32 = arith.remsi %n, %c32 : i64
  %by3 = arith.remsi %n, %c3 : i64
  %has32 = arith.cmpi eq, %by32, %c0 : i64
  %has3 = arith.cmpi eq, %by3, %c0 : i64
  %both = arith.andi %has32, %has3 : i1
  hl.require %both, "N must be a multiple of 96"

  %empty = arith.cmpi sle, %m, %c0 : i64
  %large = arith.cmpi sge, %m, %c64 : i64
  %either = arith.ori %empty, %large : i1
  %neither = arith.xori %either, %true : i1
  hl.require %neither, "M must be from 1 to 63"

  %small = arith.cmpi slt, %k, %c64 : i64
  %fits = arith.cmpi sle, %k, %n : i64
  %one = arith.ori %small, %fits : i1
  hl.require %one, "K must be small"
  hl.require %fits, "K must be at most N"

  // Every tile of 48 is whole, and M is the lesser of itself and 64.
  // USED: %[[M:.*]] = hl.size "M"
  // USED: hl.index %[[M]], %c48_i64
  // USED-NEXT: hl.store {{.*}} extents[%c48_i64]
  %count = arith.ceildivsi %n, %c48 : i64
  hl.loop [%count] {
  ^bb0(%i: i64):
    %begin = arith.muli %i, %c48 : i64
    %left = arith.subi %n, %begin : i64
    %extent = arith.minsi %left, %c48 : i64
    %first = arith.minsi %m, %c64 : i64
    %tile = hl.index %first, %extent : tensor<48xi64>
    hl.store %tile, %x[%begin] dims [0] extents [%extent] : tensor<48xi64> -> <i64, 1>
  }
}
