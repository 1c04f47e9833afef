// RUN: sed s/sm_90a/sm_100a/ %S/../inputs/dots.mlir | tile-opt --to-buffered=from=expanded \
// RUN:   --hlgpu-assign-roles --hlgpu-split-roles | FileCheck %s --check-prefix=DOTS

// Each role repeats the loops and addresses that it needs, and the accumulator becomes a queue.
// DOTS-LABEL: @matmul
// DOTS-COUNT-2: hlgpu.alloc slots 1 from "load" to ["mma"]
// DOTS:      %[[ACC:.*]] = hlgpu.alloc slots 1 from "mma" to ["compute"] {tensor_memory}
// DOTS:      hlgpu.role "compute"
// DOTS:        scf.for
// DOTS-NOT:      scf.for
// DOTS:          %[[FRONT:.*]] = hlgpu.pop %[[ACC]]
// DOTS-NEXT:     hlgpu.read %[[ACC]][%[[FRONT]]]
// DOTS:      hlgpu.role "load"
// DOTS-NEXT:   scf.for
// DOTS-NEXT:     arith.muli
// DOTS-NEXT:     scf.for %{{.*}} step %c1_i64 : i64 {
// DOTS-NEXT:       arith.muli
// DOTS-COUNT-2:    hlgpu.push
// DOTS:      hlgpu.role "mma"
// DOTS:        scf.for
// DOTS-NEXT:     %[[BACK:.*]] = hlgpu.reserve %[[ACC]]
// DOTS-NEXT:     scf.for
// DOTS-COUNT-2:    hlgpu.pop
// DOTS:            hlgpu.tensor_mma{{.*}}, %[[ACC]] at %[[BACK]] adds
// DOTS-NEXT:     }
// DOTS-NEXT:     hlgpu.publish %[[ACC]] after mmas

// Both MMAs read the keys, in different roles, so each role pops them.
// DOTS-LABEL: @chained
// DOTS: %[[KEYS:.*]] = hlgpu.alloc slots 1 from "load" to ["compute", "mma"]
// DOTS: hlgpu.role "compute"
// DOTS:   hlgpu.pop %[[KEYS]]
// DOTS: hlgpu.role "load"
// DOTS:   hlgpu.push {{.*}} to %[[KEYS]]
// DOTS: hlgpu.role "mma"
// DOTS:   hlgpu.pop %[[KEYS]]
