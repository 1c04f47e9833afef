// RUN: sed 's/target <"sm_100a">/target <"sm_90a">/' %s | tile-opt --to-specialized=from=expanded \
// RUN:   | FileCheck %s --check-prefix=MULTICAST
// RUN: tile-opt %s --to-buffered=from=expanded --hlgpu-assign-roles --hlgpu-split-roles \
// RUN:   --hlgpu-hoist-copies --hlgpu-share-queues | FileCheck %s --check-prefix=PAIRED

// Each CTA of a pair loads the half of the right operand that its rank gives.
// PAIRED-DAG: hlgpu.alloc slots 1 from "load" to ["mma"] shared paired : <tensor<128x64xbf16>>
// PAIRED-DAG: %[[RIGHTS:.*]] = hlgpu.alloc slots 1 from "load" to ["mma"] shared paired : <tensor<64x64xbf16>>
// PAIRED-DAG: hlgpu.alloc slots 1 from "mma" to ["compute"] shared paired {tensor_memory}
// PAIRED:     hlgpu.role "load"
// PAIRED:       hlgpu.push
// PAIRED:       %[[RANK:.*]] = hlgpu.cluster_rank
// PAIRED-NEXT:  arith.muli %[[RANK]], %c64
// PAIRED:       hlgpu.push {{.*}} to %[[RIGHTS]]

// The left operand depends on the rank, so only the right is shared.
// MULTICAST-DAG: hlgpu.alloc slots 1 from "load" to ["compute"] : <tensor<128x64xbf16>>
// MULTICAST-DAG: hlgpu.alloc slots 1 from "load" to ["compute"] shared multicast : <tensor<64x128xbf16>>

!sums = tensor<128x128xf32>

hl.kernel @matmul version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c8 = arith.constant 8 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %a = hl.tensor input "a" [%n, %n] {aligned_base, aligned_rows} : <bf16, 2>
  %b = hl.tensor input "b" [%n, %c128] {aligned_base} : <bf16, 2>
  %c = hl.tensor output "c" [%n, %c128] {aligned_base} : <f32, 2>
  hlgpu.launch "matmul" grid(%c2, %c1, %c1) warps 4 attributes {cluster = 2} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
      %rank = hlgpu.cluster_rank
      %row = arith.muli %rank, %c128 : i64
      %zeros = hl.splat %zero : !sums
      %total = scf.for %iteration = %c0 to %c8 step %c1 iter_args(%acc = %zeros) -> !sums : i64 {
        %k = arith.muli %iteration, %c64 : i64
        %lhs = hl.load %a[%row, %k] dims [0, 1] extents [%c128, %c64] : <bf16, 2> -> tensor<128x64xbf16>
        %rhs = hl.load %b[%k, %c0] dims [0, 1] extents [%c64, %c128] : <bf16, 2> -> tensor<64x128xbf16>
        %sum = hl.dot %lhs, %rhs, %acc extent %c64 : tensor<128x64xbf16>, tensor<64x128xbf16> -> !sums
        scf.yield %sum : !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
      hl.store %total, %c[%row, %c0] dims [0, 1] extents [%c128, %c128] : !sums -> <f32, 2>
    }
  }
}
