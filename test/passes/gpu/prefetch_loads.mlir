// RUN: tile-opt %s --hlgpu-prefetch-loads --verify-diagnostics | FileCheck %s

// CHECK-LABEL: @aligned
hl.kernel @aligned version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "aligned" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // CHECK: %[[RING:.*]] = hlgpu.alloc slots 1 : <tensor<512xf32>>
      // CHECK: scf.for
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: %[[BEGIN:.*]] = arith.muli
        // CHECK: hlgpu.copy_async %{{.*}}[%[[BEGIN]]] {{.*}} to %[[RING]] width 4
        // CHECK-NEXT: hlgpu.commit
        // CHECK-NEXT: hlgpu.wait %[[RING]] pending 0
        // CHECK: %[[TILE:.*]] = hlgpu.read %[[RING]]
        // CHECK: math.exp %[[TILE]]
        %begin = arith.muli %iteration, %c512 : i64
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        %used = math.exp %tile : tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @eviction_policy
hl.kernel @eviction_policy version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "eviction_policy" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.copy_async
        // expected-remark @+1 {{this load is prefetched, so its eviction policy has no effect}}
        %tile = hl.load %x[%c0] dims [0] extents [%c512] evict last : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @unaligned_words
hl.kernel @unaligned_words version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "unaligned_words" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK: hlgpu.copy_async {{.*}} width 1
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// Two bytes are too few for a copy.
// CHECK-LABEL: @unaligned_halves
hl.kernel @unaligned_halves version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] : <f16, 1>
  hlgpu.launch "unaligned_halves" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f16, 1> -> tensor<512xf16>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// Two wide loads beat four narrow copies.
// CHECK-LABEL: @shifted
hl.kernel @shifted version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "shifted" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        %shifted = arith.addi %begin, %c1 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%shifted] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @one_stage
hl.kernel @one_stage version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "one_stage" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 1>}
    }
  }
}

// CHECK-LABEL: @one_trip
hl.kernel @one_trip version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "one_trip" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %c1 step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @outer_loop
hl.kernel @outer_loop version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "outer_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        scf.for %inner = %c0 to %n step %c1 : i64 {
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @stored_in_the_loop
hl.kernel @stored_in_the_loop version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "stored_in_the_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        hl.store %tile, %x[%i] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @carried_address
hl.kernel @carried_address version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "carried_address" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %end = scf.for %iteration = %c0 to %n step %c1 iter_args(%begin = %c0) -> i64 : i64 {
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        %next = arith.addi %begin, %iteration : i64
        scf.yield %next : i64
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @too_large
hl.kernel @too_large version 1 target <"sm_100a"> stage selected {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c32768 = arith.constant 32768 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "too_large" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c32768 : i64
        // CHECK-NOT: hlgpu.copy_async
        // CHECK: hl.load
        // expected-remark @+1 {{this load is not prefetched: two stages of it would not fit}}
        %tile = hl.load %x[%begin] dims [0] extents [%c32768] : <f32, 1> -> tensor<32768xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}
