// RUN: tile-opt %s --to-padded='arch=sm_90 config={{"num_warps":2}}' | FileCheck %s
// CHECK: hl.kernel @k version 1 target <"sm_90a"> stage padded
// CHECK: hl.tensor inout "x" {{.*}} {aligned_base}
// CHECK: hlgpu.launch "k_0" {{.*}} warps 2
// CHECK: tensor<32xf32>

// RUN: tile-opt %s --to-launched=aligned=false | FileCheck %s --check-prefix=GENERAL \
// RUN:   --implicit-check-not=aligned_base
// GENERAL: stage launched

// A stage's text holds all that later stages need.
// RUN: tile-opt %s --to-synchronized=arch=sm_80 -o %t
// RUN: tile-opt %s --to-padded=arch=sm_80 | tile-opt --to-synchronized=from=padded | diff - %t

// RUN: %rejected tile-opt %s --to-selected --hlgpu-schedule | FileCheck %s --check-prefix=EARLY
// EARLY: error: hlgpu-schedule runs on IR of the stage 'distributed', but this kernel is at 'selected'

// RUN: %rejected tile-opt %s --hlgpu-convert-to-nvvm | FileCheck %s --check-prefix=NVVM
// NVVM: error: hlgpu-convert-to-nvvm runs on IR of the stage 'synchronized', but this kernel is at 'traced'

// The target is set once.
// RUN: %rejected tile-opt %s --to-bound --hl-bind-config=arch=sm_80 | FileCheck %s --check-prefix=TWICE
// RUN: tile-opt %s --to-bound -o %t.mlir
// RUN: %rejected tilec compile %t.mlir --emit ptx | FileCheck %s --check-prefix=TWICE
// TWICE: error: hl-bind-config runs on IR of the stage 'traced', but this kernel is at 'bound'

// RUN: %rejected tile-opt %s --to-padded=from=swizzled | FileCheck %s --check-prefix=FROM -DNAME=swizzled
// RUN: %rejected tile-opt %s --to-padded=from=nowhere | FileCheck %s --check-prefix=FROM -DNAME=nowhere
// FROM: from must name a stage before 'padded', not '[[NAME]]'

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hl.loop [%n] {
  ^bb0(%i: i64):
    %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> tensor<24xf32>
    %twice = arith.addf %tile, %tile : tensor<24xf32>
    hl.store %twice, %x[%i] dims [0] extents [%n] : tensor<24xf32> -> <f32, 1>
  }
}
