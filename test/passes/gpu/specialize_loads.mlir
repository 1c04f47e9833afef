// DEFINE: %{queued} = tile-opt %S/../inputs/products.mlir --to-selected=from=expanded --hlgpu-use-tma

// The role repeats both loops. Eight warps and one more would leave each thread 168 registers, so it
// gets a warpgroup, which can hand its own over.
// RUN: %{queued} --hlgpu-specialize-loads | FileCheck %s
// CHECK-LABEL: @matmul
// CHECK:      role_warps = 4
// CHECK:      hlgpu.role {
// CHECK-NEXT:   scf.for
// CHECK-NEXT:     arith.muli
// CHECK-NEXT:     scf.for %{{.*}} step %c1_i64 : i64 {
// CHECK-NEXT:       arith.muli
// CHECK-COUNT-2:    hlgpu.push
// CHECK-NOT:  hlgpu.push

// A push that is in no loop gains nothing.
// CHECK-LABEL: @chained
// CHECK: hlgpu.role
// CHECK:   scf.for
// CHECK:     hlgpu.push
// CHECK: hlgpu.push

// RUN: %{queued} | sed s/sm_90a/sm_120/ | tile-opt --hlgpu-specialize-loads \
// RUN:   | FileCheck %s --check-prefix=SINGLE
// SINGLE: role_warps = 1

// RUN: tile-opt %s --hlgpu-specialize-loads --verify-diagnostics | not grep role
!sums = tensor<256x256xf32>
!factor = tensor<256x256xf16>
hl.kernel @refused version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "carried" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{not warp specialised: it has no load by tensor descriptor whose address can}}
      scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        hlgpu.push %x[%carried] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
        scf.yield %iteration : i64
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  hlgpu.launch "counted" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      %last = scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        scf.yield %iteration : i64
      }
      // expected-remark @+1 {{not warp specialised: it has no load by tensor descriptor whose address can}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%last] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  hlgpu.launch "full" grid(%n, %n, %n) warps 32 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 32 {
      // expected-remark @+1 {{not warp specialised: 32 warps leave no room for another}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  hlgpu.launch "starved" grid(%n, %n, %n) warps 16 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 16 {
      %a, %c = builtin.unrealized_conversion_cast to !factor, !sums
      %sum = hlgpu.mma wgmma [%a], [%a], %c depth 16 : [!factor], [!factor] -> !sums
      // expected-remark @+1 {{not warp specialised: wgmma needs the registers}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
}
