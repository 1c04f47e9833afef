// Two dots that share an operand both go to the MMA role, and each gets two accumulators, so the
// other warps finish one tile while the next is multiplied.
// RUN: tile-opt %s --to-pipelined=from=expanded --verify-diagnostics | FileCheck %s

!half = tensor<128x64xf16>
!weights = tensor<64x64xf16>
!sums = tensor<128x64xf32>

hl.kernel @gated version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %steps = arith.ceildivsi %n, %c64 : i64
  %zero = arith.constant 0.0 : f32
  %a = hl.tensor input "a" [%n, %n] {aligned_base, aligned_rows} : <f16, 2>
  %b = hl.tensor input "b" [%n, %c64] {aligned_base} : <f16, 2>
  %c = hl.tensor input "c" [%n, %c64] {aligned_base} : <f16, 2>
  %y = hl.tensor output "y" [%n, %c64] {aligned_base} : <f32, 2>

  // The shared operand comes straight from TMA.
  // CHECK-LABEL: "loaded"
  // CHECK-DAG:     hlgpu.alloc slots 4 from "load" to ["mma"] {{.*}}<tensor<128x64xf16>>
  // CHECK-DAG:     %[[GATE:.*]] = hlgpu.alloc slots 2 from "mma" to ["compute"] {tensor_memory} : <tensor<128x64xf32>>
  // CHECK-DAG:     %[[UP:.*]] = hlgpu.alloc slots 2 from "mma" to ["compute"] {tensor_memory} : <tensor<128x64xf32>>
  // CHECK-NOT:     hlgpu.tensor_mma
  // CHECK:         hlgpu.role "mma" warps 1
  // CHECK-COUNT-2:   hlgpu.reserve
  // CHECK-NEXT:      scf.for
  // CHECK:             hlgpu.tensor_mma[%[[LEFT:[0-9]+]]] {{.*}}, %[[GATE]] at
  // CHECK:             hlgpu.tensor_mma[%[[LEFT]]] {{.*}}, %[[UP]] at
  // CHECK:           } {hl.loop
  // CHECK-COUNT-2:   hlgpu.publish %{{.*}} after mmas
  hlgpu.launch "loaded" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %tile = %c0 to %n step %c1 : i64 {
        %row = arith.muli %tile, %c128 : i64
        %zeros = hl.splat %zero : !sums
        %total:2 = scf.for %iteration = %c0 to %steps step %c1 iter_args(%gate = %zeros, %up = %zeros)
            -> (!sums, !sums) : i64 {
          %begin = arith.muli %iteration, %c64 : i64
          %left = hl.load %a[%row, %begin] dims [0, 1] extents [%c128, %c64] : <f16, 2> -> !half
          %first = hl.load %b[%begin, %c0] dims [0, 1] extents [%c64, %c64] : <f16, 2> -> !weights
          %second = hl.load %c[%begin, %c0] dims [0, 1] extents [%c64, %c64] : <f16, 2> -> !weights
          %next_gate = hl.dot %left, %first, %gate extent %c64 : !half, !weights -> !sums
          %next_up = hl.dot %left, %second, %up extent %c64 : !half, !weights -> !sums
          scf.yield %next_gate, %next_up : !sums, !sums
        } {hl.loop = #hl.loop_config<stages = 4>}
        %gated = arith.mulf %total#0, %total#1 : !sums
        hl.store %gated, %y[%row, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
      } {hl.independent, hl.loop = #hl.loop_config<stages = 4>}
    }
  }
}
