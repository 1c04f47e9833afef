// RUN: tile-opt %s --hl-assume-aligned | FileCheck %s

hl.kernel @k version 1 target <"sm_100a"> stage bound {
  %n = hl.size "N"
  %c6 = arith.constant 6 : i64
  // CHECK: "wide" {{.*}} {aligned_base, aligned_rows}
  %wide = hl.tensor output "wide" [%n, %n] : <f32, 2>
  // No more elements than threads.
  // CHECK: "small" {{.*}} {aligned_base}
  %small = hl.tensor input "small" [%n, %n] : <f32, 2>
  // CHECK: "column" {{.*}} {aligned_base}
  %column = hl.tensor input "column" [%n, %n] : <f32, 2>
  // A fixed length is aligned or not, whatever is assumed.
  // CHECK: "fixed" {{.*}} {aligned_base}
  %fixed = hl.tensor input "fixed" [%n, %c6] : <f32, 2>
  // The rows that matter are the view's.
  // CHECK: "viewed" {{.*}} {aligned_base}
  // CHECK: hl.view {{.*}} {aligned_rows}
  %viewed = hl.tensor input "viewed" [%n, %n] : <f32, 2>
  %all = arith.muli %n, %n : i64
  %flat = hl.view %viewed [%all] : <f32, 2> -> <f32, 1>
  hl.loop [%n] attributes {hl.launch = #hl.launch_config<warps = 2>} {
  ^bb0(%i: i64):
    %0 = hl.load %small[%i, %i] dims [1] extents [%n] : <f32, 2> -> tensor<64xf32>
    %1 = hl.load %column[%i, %i] dims [0] extents [%n] : <f32, 2> -> tensor<512xf32>
    %2 = hl.load %fixed[%i, %i] dims [1] extents [%n] : <f32, 2> -> tensor<512xf32>
    %3 = hl.load %flat[%i] dims [0] extents [%n] : <f32, 1> -> tensor<512xf32>
    hl.store %3, %wide[%i, %i] dims [1] extents [%n] : tensor<512xf32> -> <f32, 2>
  }
}

hl.kernel @beside version 1 target <"sm_100a"> stage bound {
  %n = hl.size "N"
  // CHECK: "offsets" {{.*}} {aligned_base}
  %offsets = hl.tensor input "offsets" [%n] : <i32, 1>
  // CHECK: "large" {{.*}} {aligned_base, aligned_rows}
  %large = hl.tensor input "large" [%n] : <f32, 1>
  hl.loop [%n] attributes {hl.launch = #hl.launch_config<warps = 1>} {
  ^bb0(%i: i64):
    %0 = hl.load %offsets[%i] dims [0] extents [%n] : <i32, 1> -> tensor<64xi32>
    %1 = hl.load %large[%i] dims [0] extents [%n] : <f32, 1> -> tensor<4096xf32>
  }
}
