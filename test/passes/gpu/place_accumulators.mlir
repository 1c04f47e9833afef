// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/dots.mlir | tile-opt --to-selected=from=expanded \
// RUN:   --hlgpu-buffer-loads --hlgpu-stage-operands --hlgpu-place-accumulators | FileCheck %s --check-prefix=DOTS

// The accumulator stays in tensor memory through the loop. A tensor with a map is not empty, so the
// loop has a first iteration, which ignores what was there.
// DOTS-LABEL: @matmul
// DOTS:     %[[ACC:.*]] = hlgpu.alloc slots 1 {tensor_memory}
// DOTS-NOT: hlgpu.write
// DOTS:     scf.for %[[ITERATION:.*]] = %[[FIRST:.*]] to %{{[0-9]+}} step %c1_i64 : i64 {
// DOTS:       %[[LATER:.*]] = arith.cmpi ne, %[[ITERATION]], %[[FIRST]]
// DOTS:       hlgpu.tensor_mma{{.*}}, %[[ACC]] adds %[[LATER]] depth 64
// DOTS-NEXT: }
// DOTS-NEXT: hlgpu.read %[[ACC]]

// This loop may have no iteration. Its first result passes through registers to become a left operand.
// DOTS-LABEL: @chained
// DOTS: %[[ACC:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xf32>>
// DOTS: hlgpu.write %{{.*}}, %[[ACC]]
// DOTS: scf.for
// DOTS:   hlgpu.tensor_mma{{.*}}, %[[SCORES:[0-9]+]] adds %false
// DOTS:   hlgpu.read %[[SCORES]]
// DOTS:   %[[WEIGHTS:.*]] = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x128xbf16>>
// DOTS:   hlgpu.tensor_mma[%[[WEIGHTS]]], {{.*}}, %[[ACC]] adds %true
// DOTS: hlgpu.read %[[ACC]]

// RUN: tile-opt %s --hlgpu-place-accumulators \
// RUN:   | FileCheck %s --implicit-check-not=hlgpu.write --implicit-check-not=hlgpu.read

!operands = !hlgpu.buffer<tensor<128x128xf16>>
!sums = tensor<128x128xf32>

hl.kernel @accumulators version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%n, %n] : <f32, 2>
  %start = builtin.unrealized_conversion_cast to !sums

  // The second MMA goes on in the accumulator of the first.
  // CHECK-LABEL: "chain"
  // CHECK: hlgpu.write %{{.*}}, %[[ACC:[0-9]+]]
  // CHECK: hlgpu.tensor_mma{{.*}}, %[[ACC]] adds %true
  // CHECK: hlgpu.tensor_mma{{.*}}, %[[ACC]] adds %true
  // CHECK: hlgpu.read %[[ACC]]
  hlgpu.launch "chain" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %first = hlgpu.mma tcgen05 [%a], [%a], %start depth 128 : [!operands], [!operands] -> !sums
      %second = hlgpu.mma tcgen05 [%a], [%a], %first depth 128 : [!operands], [!operands] -> !sums
      hl.store %second, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }

  // The accumulator stays through the condition and the loop. The MMA of the first iteration may
  // not run, so the zeros are written.
  // CHECK-LABEL: "condition"
  // CHECK: hlgpu.write %{{.*}}, %[[ACC:[0-9]+]]
  // CHECK: scf.for %{{.*}} step %c1_i64 : i64 {
  // CHECK:   scf.if %{{[0-9]+}} {
  // CHECK:     hlgpu.tensor_mma{{.*}}, %[[ACC]] adds %true
  // CHECK: } {hl.loop
  // CHECK: hlgpu.read %[[ACC]]
  hlgpu.launch "condition" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %c4 step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %holds = arith.cmpi ne, %iteration, %i : i64
        %next = scf.if %holds -> !sums {
          %sum = hlgpu.mma tcgen05 [%a], [%a], %acc depth 128 : [!operands], [!operands] -> !sums
          scf.yield %sum : !sums
        } else {
          scf.yield %acc : !sums
        }
        scf.yield %next : !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }

  // Either piece of a split loop may be empty, but not both. So the second adds from its start only
  // if the first has run.
  // CHECK-LABEL: "pieces"
  // CHECK-NOT: hlgpu.write
  // CHECK: %[[RAN:.*]] = arith.cmpi slt, %c0_i64, %[[MIDDLE:[a-z0-9]+]]
  // CHECK: scf.for %[[I:.*]] = %[[MIDDLE]] to
  // CHECK:   %[[LATER:.*]] = arith.cmpi ne, %[[I]], %[[MIDDLE]]
  // CHECK:   %[[ADDS:.*]] = arith.ori %[[LATER]], %[[RAN]]
  // CHECK:   hlgpu.tensor_mma{{.*}} adds %[[ADDS]]
  // CHECK: hlgpu.read
  hlgpu.launch "pieces" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %zeros = hl.splat %zero : !sums
      %part = scf.for %iteration = %c0 to %i step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %sum = hlgpu.mma tcgen05 [%a], [%a], %acc depth 128 : [!operands], [!operands] -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
      %total = scf.for %iteration = %i to %c4 step %c1 iter_args(%acc = %part) -> !sums : i64 {
        %sum = hlgpu.mma tcgen05 [%a], [%a], %acc depth 128 : [!operands], [!operands] -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }

  // The other branch gives another tile, so the two meet in registers.
  // CHECK-LABEL: "other_branch"
  // CHECK: scf.if
  // CHECK:   hlgpu.write
  // CHECK:   hlgpu.read
  // CHECK: } else {
  hlgpu.launch "other_branch" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %holds = arith.cmpi ne, %i, %j : i64
      %either = scf.if %holds -> !sums {
        %sum = hlgpu.mma tcgen05 [%a], [%a], %start depth 128 : [!operands], [!operands] -> !sums
        scf.yield %sum : !sums
      } else {
        %zeros = hl.splat %zero : !sums
        scf.yield %zeros : !sums
      }
      hl.store %either, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }

  // The threads work on the accumulator in each iteration.
  // CHECK-LABEL: "rescaled"
  // CHECK: scf.for {{.*}} iter_args
  // CHECK:   math.absf
  // CHECK:   hlgpu.write
  // CHECK:   %[[NEXT:.*]] = hlgpu.read
  // CHECK:   scf.yield %[[NEXT]]
  hlgpu.launch "rescaled" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %total = scf.for %iteration = %c0 to %n step %c1 iter_args(%acc = %start) -> !sums : i64 {
        %kept = math.absf %acc : !sums
        %sum = hlgpu.mma tcgen05 [%a], [%a], %kept depth 128 : [!operands], [!operands] -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
      hl.store %total, %y[%c0, %c0] dims [0, 1] extents [%n, %n] : !sums -> <f32, 2>
    }
  }
}
