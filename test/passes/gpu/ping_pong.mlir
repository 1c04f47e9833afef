// RUN: tile-opt %s --hlgpu-ping-pong | FileCheck %s --implicit-check-not=ping_pong_

!half = tensor<128x128xf16>
!buffer = !hlgpu.buffer<!half>
!sums = tensor<128x128xf32>

hl.kernel @k version 1 target <"sm_90a"> stage synchronized {
  %n = hl.size "N"
  %a, %c = builtin.unrealized_conversion_cast to !half, !sums
  %b = hlgpu.alloc slots 1 : !buffer

  // The first half gets the first turn, and takes the last that is passed.
  // CHECK-LABEL: "two_warpgroups"
  // CHECK:      hlgpu.ping_pong_arrive barrier 1 only 1
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: hlgpu.ping_pong_wait barrier 1{{$}}
  // CHECK-NEXT: hlgpu.mma_wait
  // CHECK-NEXT: math.exp2
  // CHECK-NEXT: hlgpu.mma wgmma
  // CHECK-NEXT: hlgpu.ping_pong_arrive barrier 1{{$}}
  // CHECK:      hlgpu.ping_pong_wait barrier 1 only 0
  hlgpu.launch "two_warpgroups" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
        %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
        %powers = math.exp2 %scores : !sums
        %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
        %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
      }
    }
  }

  // The role has barrier 2, so the halves take the next two.
  // CHECK-LABEL: "four_warpgroups"
  // CHECK: hlgpu.ping_pong_arrive barrier 3 only 1
  // CHECK: hlgpu.ping_pong_wait barrier 3{{$}}
  // CHECK: hlgpu.ping_pong_arrive barrier 3{{$}}
  // CHECK: hlgpu.ping_pong_wait barrier 3 only 0
  hlgpu.launch "four_warpgroups" grid(%n, %n, %n) warps 16 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 16 barrier 2 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
        %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
        %powers = math.exp2 %scores : !sums
        %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
        %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
      }
    }
  }

  // Half of a warpgroup cannot run a wgmma.
  // CHECK-LABEL: "one_warpgroup"
  hlgpu.launch "one_warpgroup" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
        %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
        %powers = math.exp2 %scores : !sums
        %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
        %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
      }
    }
  }

  // The half that has the turn would wait at the barrier for the half that waits for the turn.
  hlgpu.launch "would_deadlock" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
        %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
        %powers = math.exp2 %scores : !sums
        hlgpu.barrier
        %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
        %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
      }
    }
  }

  // Only the special function units are slow enough to be worth it.
  hlgpu.launch "cheap_arithmetic" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      scf.for %iteration = %i to %n step %n : i64 {
        %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
        %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
        %powers = arith.mulf %scores, %scores : !sums
        %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
        %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
      }
    }
  }

  // Outside a loop there is no next turn.
  hlgpu.launch "no_loop" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      %first = hlgpu.mma wgmma [%a], [%b], %c depth 128 : [!half], [!buffer] -> !sums
      %scores = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%first : !sums]
      %powers = math.exp2 %scores : !sums
      %second = hlgpu.mma wgmma [%a], [%b], %powers depth 128 : [!half], [!buffer] -> !sums
      %done = hlgpu.mma_wait wgmma pending 0 frees [%b : !buffer] gives [%second : !sums]
    }
  }
}
