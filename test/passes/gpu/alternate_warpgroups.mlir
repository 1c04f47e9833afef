// RUN: tile-opt %s --hlgpu-alternate-warpgroups | FileCheck %s --implicit-check-not=_turn

!half = tensor<128x128xf16>
!sums = tensor<128x128xf32>

hl.kernel @k version 1 target <"sm_90a"> stage synchronized {
  %n = hl.size "N"
  %a, %c = builtin.unrealized_conversion_cast to !half, !sums
  // The first warpgroup gets the first turn, and takes the last that is passed.
  // CHECK:      hlgpu.pass_turn only 1
  // CHECK:      hlgpu.mma
  // CHECK-NEXT: hlgpu.take_turn
  // CHECK-NEXT: math.exp2
  // CHECK-NEXT: hlgpu.mma
  // CHECK-NEXT: hlgpu.pass_turn
  // CHECK:      hlgpu.take_turn only 0
  hlgpu.launch "turns" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%a], %c depth 128 : [!half], [!half] -> !sums
        %powers = math.exp2 %first : !sums
        %second = hlgpu.mma wgmma [%a], [%a], %powers depth 128 : [!half], [!half] -> !sums
      }
    }
  }
  hlgpu.launch "would_deadlock" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%a], %c depth 128 : [!half], [!half] -> !sums
        %powers = math.exp2 %first : !sums
        hlgpu.barrier
        %second = hlgpu.mma wgmma [%a], [%a], %powers depth 128 : [!half], [!half] -> !sums
      }
    }
  }
}
