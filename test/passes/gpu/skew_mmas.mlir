// RUN: tile-opt %s --to-swizzled=from=expanded --hlgpu-size-rings --hlgpu-skew-mmas | FileCheck %s

// RUN: tile-opt %s --to-synchronized=from=expanded | FileCheck %s --check-prefix=WAITS

// Nothing moves without a second slot or a producer, when there is little to hide, or when the left
// operand could not be held beside both accumulators.
// DEFINE: %{stays} = tile-opt --to-pipelined=from=expanded | FileCheck %s --check-prefix=STAYS
// RUN: sed 's/stages = 2/stages = 1/' %s | %{stays}
// RUN: sed 's/stages = 2/&, warp_specialize = false/' %s | %{stays}
// RUN: sed 's/math.exp2/arith.negf/' %s | %{stays}
// RUN: sed 's/warps 8 attributes {/&max_registers = 184/' %s | %{stays}
// STAYS-NOT: scf.if

// CHECK:      scf.if
// CHECK:        hlgpu.mma wgmma
// CHECK:        %[[FIRST:.*]] = arith.truncf
// CHECK:        %[[REST:.*]]:2 = scf.for {{.*}} iter_args(%[[ACC:.*]] = %{{.*}}, %[[LEFT:.*]] = %[[FIRST]])
// CHECK:          %[[SCORES:.*]] = hlgpu.mma wgmma
// CHECK-NEXT:     hlgpu.pop
// CHECK-NEXT:     %[[SUM:.*]] = hlgpu.mma wgmma[%[[LEFT]]], {{.*}}, %[[ACC]] depth
// CHECK-NEXT:     math.exp2 %[[SCORES]]
// CHECK-NEXT:     %[[SCALED:.*]] = arith.addf %[[SUM]], %[[SUM]]
// CHECK-NEXT:     %[[NEXT:.*]] = arith.truncf
// CHECK-NEXT:     scf.yield %[[SCALED]], %[[NEXT]]
// CHECK:        hlgpu.mma wgmma[%[[REST]]#1], {{.*}}, %[[REST]]#0 depth
// CHECK:      } else {

// The exponentials run beside the second MMA, and the iterations outside the loop release their slots.
// WAITS:      scf.if
// WAITS:        hlgpu.release
// WAITS:        scf.for
// WAITS:          hlgpu.ping_pong_wait
// WAITS-COUNT-2:  hlgpu.mma wgmma
// WAITS-NEXT:     hlgpu.ping_pong_arrive
// WAITS-NEXT:     hlgpu.mma_wait wgmma pending 1
// WAITS:          math.exp2
// WAITS:          hlgpu.mma_wait wgmma pending 0
// WAITS:          scf.yield
// WAITS:        hlgpu.mma_wait wgmma pending 0
// WAITS-NEXT:   hlgpu.release

!square = tensor<128x128xbf16>
!sums = tensor<128x128xf32>

hl.kernel @attention version 1 target <"sm_90a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor input "x" [%n, %c128] {aligned_base} : <bf16, 2>
  %v = hl.tensor input "v" [%n, %c128] {aligned_base} : <bf16, 2>
  %o = hl.tensor output "o" [%c128, %c128] {aligned_base} : <f32, 2>
  hlgpu.launch "attention" grid(%c1, %c1, %c1) warps 8 attributes {} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      %queries = hl.load %x[%c0, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
      %zeros = hl.splat %zero : !sums
      %total = scf.for %row = %c0 to %n step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %keys = hl.load %x[%row, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
        %values = hl.load %v[%row, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
        %scores = hl.dot %queries, %keys, %zeros extent %c128 : !square, !square -> !sums
        %powers = math.exp2 %scores : !sums
        %weights = arith.truncf %powers : !sums to !square
        %scaled = arith.addf %acc, %acc : !sums
        %sum = hl.dot %weights, %values, %scaled extent %c128 : !square, !square -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 2>}
      hl.store %total, %o[%c0, %c0] dims [0, 1] extents [%c128, %c128] : !sums -> <f32, 2>
    }
  }
}
