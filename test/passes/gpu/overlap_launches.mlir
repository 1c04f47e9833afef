// RUN: tile-opt %s --hlgpu-overlap-launches=arch=sm_90a | FileCheck %s --check-prefix=NEW
// RUN: tile-opt %s --hlgpu-overlap-launches=arch=sm_89 | FileCheck %s --check-prefix=OLD

hl.kernel @k version 1 {
  %n = hl.size "N"
  // NEW: warps 4 attributes {overlaps} {
  // OLD: warps 4 {
  hlgpu.launch "k" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
  }
}
