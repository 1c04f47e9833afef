// RUN: tile-opt %s --to-distributed=from=expanded --hlgpu-schedule --hlgpu-overlap-mmas | FileCheck %s
// RUN: tile-opt %s --to-swizzled=from=expanded --hlgpu-insert-mma-waits \
// RUN:   | FileCheck %s --check-prefix=WAITS

!narrow = tensor<64x64xbf16>
!sums = tensor<64x64xf32>

hl.kernel @recurrence version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %zero = arith.constant 0.0 : f32
  %k = hl.tensor input "k" [%n, %c64] {aligned_base} : <bf16, 2>
  %o = hl.tensor output "o" [%c64, %c64] {aligned_base} : <f32, 2>

  // The second MMA starts, and the last one's accumulator is prepared, before the first is needed.
  // CHECK-LABEL: "roomy"
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: %[[SECOND:.*]] = hlgpu.mma wgmma
  // CHECK-NEXT: math.absf
  // CHECK-NEXT: math.exp

  // A carried accumulator is touched only after a wait, which here leaves both MMAs running.
  // WAITS-LABEL: "roomy"
  // WAITS:      hlgpu.mma_wait wgmma pending 2
  // WAITS-NEXT: math.absf
  // WAITS-NEXT: hlgpu.mma_wait wgmma pending 1
  hlgpu.launch "roomy" grid(%c1, %c1, %c1) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%state = %zeros) -> !sums : i64 {
        %keys = hl.load %k[%iteration, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
        %found = arith.truncf %state : !sums to !narrow
        %first = hl.dot %found, %keys, %zeros extent %c64 : !narrow, !narrow -> !sums
        %power = math.exp %first : !sums
        %across = hl.transpose %keys [1, 0] : !narrow -> !narrow
        %second = hl.dot %found, %across, %zeros extent %c64 : !narrow, !narrow -> !sums
        %both = arith.addf %power, %second : !sums
        %update = arith.truncf %both : !sums to !narrow
        %kept = math.absf %state : !sums
        %next = hl.dot %update, %keys, %kept extent %c64 : !narrow, !narrow -> !sums
        scf.yield %next : !sums
      } {hl.loop = #hl.loop_config<stages = 2>}
      hl.store %total, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }

  // Here there are registers for only one MMA's accumulator at a time.
  // CHECK-LABEL: "tight"
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: arith.truncf
  // CHECK-NEXT: hlgpu.mma wgmma
  hlgpu.launch "tight" grid(%c1, %c1, %c1) warps 4 attributes {max_registers = 72} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %keys = hl.load %k[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
      %first = hl.dot %keys, %keys, %zeros extent %c64 : !narrow, !narrow -> !sums
      %left = arith.truncf %first : !sums to !narrow
      %across = hl.transpose %keys [1, 0] : !narrow -> !narrow
      %second = hl.dot %keys, %across, %zeros extent %c64 : !narrow, !narrow -> !sums
      %third = hl.dot %left, %keys, %second extent %c64 : !narrow, !narrow -> !sums
      hl.store %third, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }

  // An MMA whose operand comes from the first one's result stays behind it.
  // CHECK-LABEL: "needs_the_result"
  // CHECK:      hlgpu.mma wgmma
  // CHECK-NEXT: math.exp
  // CHECK-NEXT: arith.truncf
  // CHECK-NEXT: hlgpu.mma wgmma
  hlgpu.launch "needs_the_result" grid(%n, %n, %n) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %keys = hl.load %k[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
      %first = hl.dot %keys, %keys, %zeros extent %c64 : !narrow, !narrow -> !sums
      %power = math.exp %first : !sums
      %left = arith.truncf %power : !sums to !narrow
      %second = hl.dot %left, %keys, %zeros extent %c64 : !narrow, !narrow -> !sums
      %both = arith.addf %power, %second : !sums
      hl.store %both, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }

  // No MMA is taken from past a loop or a condition.
  // CHECK-LABEL: "past_a_condition"
  // CHECK:     math.exp
  // CHECK-NOT: hlgpu.mma
  // CHECK:     scf.if
  // CHECK:     hlgpu.mma wgmma
  hlgpu.launch "past_a_condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !sums
      %keys = hl.load %k[%c0, %c0] dims [0, 1] extents [%c64, %c64] : <bf16, 2> -> !narrow
      %first = hl.dot %keys, %keys, %zeros extent %c64 : !narrow, !narrow -> !sums
      %power = math.exp %first : !sums
      %holds = arith.cmpi ne, %x, %y : i64
      scf.if %holds {
        hl.store %power, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
      }
      %across = hl.transpose %keys [1, 0] : !narrow -> !narrow
      %second = hl.dot %keys, %across, %zeros extent %c64 : !narrow, !narrow -> !sums
      %both = arith.addf %power, %second : !sums
      hl.store %both, %o[%c0, %c0] dims [0, 1] extents [%c64, %c64] : !sums -> <f32, 2>
    }
  }
}
