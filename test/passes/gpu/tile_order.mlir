// RUN: tile-opt %s --hlgpu-lower-loops --canonicalize --cse | FileCheck %s

hl.kernel @k version 1 target <"sm_90a"> stage bound {
  %n = hl.size "N"

  // The work grows along the grid, so the first CTA takes the last tile.
  // CHECK-LABEL: "k_0"
  // CHECK-NEXT: ^bb0(%[[CTA:[a-z0-9]+]]:
  // CHECK:      %[[PLACE:.*]] = arith.minui %[[CTA]]
  // CHECK:      %[[MIRRORED:.*]] = arith.subi %{{.*}}, %[[PLACE]]
  // CHECK:      %[[TILE:.*]] = arith.minui %[[MIRRORED]]
  // CHECK:      scf.for {{.*}} to %[[TILE]]
  hl.loop [%n] {
  ^bb0(%tile: i64):
    hl.loop [%tile] {
    ^bb0(%i: i64):
      hlgpu.barrier
    }
  }

  // Here the longest come first already.
  // CHECK-LABEL: "k_1"
  // CHECK:      %[[TILE:.*]] = arith.minui
  // CHECK-NEXT: %[[LEFT:.*]] = arith.subi %{{.*}}, %[[TILE]]
  // CHECK-NEXT: scf.for {{.*}} to %[[LEFT]]
  hl.loop [%n] {
  ^bb0(%tile: i64):
    %left = arith.subi %n, %tile : i64
    hl.loop [%left] {
    ^bb0(%i: i64):
      hlgpu.barrier
    }
  }

  // A persistent CTA takes a tile from each end in turn.
  // CHECK-LABEL: "k_2"
  // CHECK: scf.for %{{.*}} = %c0_i64 to %{{.*}} step %c1_i64
  // CHECK:   %[[FROM_END:.*]] = arith.cmpi eq
  // CHECK:   %[[CHOSEN:.*]] = arith.select %[[FROM_END]]
  // CHECK:   %[[TILE:.*]] = arith.minui %[[CHOSEN]]
  // CHECK:   scf.for {{.*}} to %[[TILE]]
  hl.loop [%n] attributes {hl.launch = #hl.launch_config<warps = 4, pid_type = persistent_interleaved>} {
  ^bb0(%tile: i64):
    hl.loop [%tile] {
    ^bb0(%i: i64):
      hlgpu.barrier
    }
  }
}
