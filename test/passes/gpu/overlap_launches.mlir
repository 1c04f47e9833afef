// RUN: tile-opt %s --hlgpu-overlap-launches | FileCheck %s --check-prefix=NEW
// RUN: sed s/sm_90a/sm_89/ %s | tile-opt --hlgpu-overlap-launches | FileCheck %s --check-prefix=OLD

hl.kernel @k version 1 target <"sm_90a"> stage selected {
  %n = hl.size "N"
  // NEW: warps 4 attributes {overlaps} {
  // OLD: warps 4 {
  hlgpu.launch "k" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}
