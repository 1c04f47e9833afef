// Eight warps and one more would leave each thread 168 registers, so the launch gets a third
// warpgroup, which can hand its own over.
// RUN: tile-opt %S/../inputs/dots.mlir --to-buffered=from=expanded --hlgpu-assign-roles \
// RUN:   | FileCheck %s --check-prefix=DOTS
// DOTS-LABEL: @matmul
// DOTS:         hlgpu.launch {{.*}} warps 12
// DOTS:         hlgpu.role "compute" warps 8 registers 232 barrier 1
// DOTS-COUNT-2:   hlgpu.push {{.*}} #hlgpu.role<"load">
// DOTS:         hlgpu.role "load" warps 1 registers 40 barrier 2

// A push that is in no loop gains nothing.
// DOTS-LABEL: @chained
// DOTS: hlgpu.push {{[^#]*$}}
// DOTS: scf.for
// DOTS:   hlgpu.push {{.*}} #hlgpu.role<"load">

// Where registers cannot be handed over, no warp is added for that.
// RUN: tile-opt %S/../inputs/dots.mlir --to-buffered=from=expanded | sed s/sm_90a/sm_120/ \
// RUN:   | tile-opt --hlgpu-assign-roles | FileCheck %s --check-prefix=SINGLE
// SINGLE: hlgpu.launch {{.*}} warps 9
// SINGLE: hlgpu.role "load" warps 1 barrier 2

// RUN: tile-opt %s --hlgpu-assign-roles --verify-diagnostics | FileCheck %s --implicit-check-not='"load"'

!sums = tensor<256x256xf32>
!operand = tensor<256x256xf16>
hl.kernel @asked version 1 target <"sm_100a"> stage buffered {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  // A producer can repeat a loop to find an address, whether the push is in it or after it.
  // CHECK-LABEL: "carried"
  // CHECK: hlgpu.push {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load"
  hlgpu.launch "carried" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        hlgpu.push %x[%carried] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
        scf.yield %iteration : i64
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  // CHECK-LABEL: "counted"
  // CHECK: hlgpu.push {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load"
  hlgpu.launch "counted" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      %last = scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        scf.yield %iteration : i64
      }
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
      %a, %c = builtin.unrealized_conversion_cast to !operand, !sums
      %sum = hlgpu.mma wgmma [%a], [%a], %c depth 16 : [!operand], [!operand] -> !sums
      // expected-remark @+1 {{not warp specialised: wgmma needs the registers}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
}
