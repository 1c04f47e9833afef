// RUN: tile-opt %s --hlgpu-choose-engines --hlgpu-choose-transports --verify-diagnostics | FileCheck %s
// RUN: sed s/sm_100a/sm_80/ %s | tile-opt --hlgpu-choose-transports 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OLD --implicit-check-not='transport<tma>'
// OLD: remark: this access to 'x' does not use TMA: sm_80 has no TMA

#tma = #hl.access_config<indexing = tensor_descriptor>
!row = tensor<64xf32>

// CHECK-LABEL: @aligned
hl.kernel @aligned version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "aligned" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK: hl.load{{.*}}transport<cp_async>
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        %used = math.exp %tile : tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @unaligned_words
hl.kernel @unaligned_words version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{.*}}transport<cp_async>
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// Two bytes are too few for a copy.
// CHECK-LABEL: @unaligned_halves
hl.kernel @unaligned_halves version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{.*}}transport<registers>
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f16, 1> -> tensor<512xf16>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// Two wide loads beat four narrow copies.
// CHECK-LABEL: @shifted
hl.kernel @shifted version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{.*}}transport<registers>
        // expected-remark @+1 {{this load is prefetched into registers, by one iteration: it is off alignment}}
        %tile = hl.load %x[%shifted] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @one_stage
hl.kernel @one_stage version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{[^{]*$}}
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 1>}
    }
  }
}

// CHECK-LABEL: @one_iteration
hl.kernel @one_iteration version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "one_iteration" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %c1 step %c1 : i64 {
        %begin = arith.muli %iteration, %c512 : i64
        // CHECK: hl.load{{[^{]*$}}
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @outer_loop
hl.kernel @outer_loop version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{.*}}transport<cp_async>
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        scf.for %inner = %c0 to %n step %c1 : i64 {
        }
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @stored_in_the_loop
hl.kernel @stored_in_the_loop version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{[^{]*$}}
        // expected-remark @+1 {{this load is not prefetched: its loop also writes its tensor}}
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        hl.store %tile, %x[%i] dims [0] extents [%n] : tensor<512xf32> -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @carried_address
hl.kernel @carried_address version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c512 = arith.constant 512 : i64
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  hlgpu.launch "carried_address" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %end = scf.for %iteration = %c0 to %n step %c1 iter_args(%begin = %c0) -> i64 : i64 {
        // CHECK: hl.load{{[^{]*$}}
        // expected-remark @+1 {{this load is not prefetched: its address depends on the loop's results}}
        %tile = hl.load %x[%begin] dims [0] extents [%c512] : <f32, 1> -> tensor<512xf32>
        %next = arith.addi %begin, %iteration : i64
        scf.yield %next : i64
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @too_large
hl.kernel @too_large version 1 target <"sm_100a"> stage expanded {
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
        // CHECK: hl.load{{.*}}transport<pointer>
        // expected-remark @+1 {{this load is not prefetched: two stages of it would not fit}}
        %tile = hl.load %x[%begin] dims [0] extents [%c32768] : <f32, 1> -> tensor<32768xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}

// CHECK-LABEL: @obstacles
// CHECK-NOT: hlgpu.transport
hl.kernel @obstacles version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c66 = arith.constant 66 : i64
  %before = arith.constant -4 : i64
  %x = hl.tensor input "x" [%n, %c64] {aligned_base} : <f32, 2>
  %skewed = hl.tensor input "skewed" [%n, %c64] strides [%c66, %c1] {aligned_base} : <f32, 2>
  %deep = hl.tensor input "deep" [%n, %n, %n, %n, %n, %c64] {aligned_base} : <f32, 6>
  %empty = hl.tensor input "empty" [%c0] {aligned_base} : <f32, 1>
  %odd = hl.tensor output "odd" [%c66] {aligned_base} : <f32, 1>
  %y = hl.tensor inout "y" [%c64] {aligned_base} : <f32, 1>
  hlgpu.launch "obstacles" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{its tile does not run along the tensor's last dimension for 16 bytes}}
      %0 = hl.load %x[%c0, %c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tensor's strides are not known to be positive multiples of 16 bytes}}
      %wide = hl.load %skewed[%c0, %c0] dims [1] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tensor has more than 5 dimensions}}
      %1 = hl.load %deep[%i, %i, %i, %i, %i, %c0] dims [5] extents [%c64] {hl.access = #tma} : <f32, 6> -> !row
      // expected-remark @+1 {{its tensor is empty, or has a size above 2^30}}
      %2 = hl.load %empty[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
      // expected-remark @+1 {{its tensor's rows are not known to be multiples of 16 bytes}}
      hl.store %0, %odd[%c64] dims [0] extents [%c64] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{it is not known to start at a multiple of 16 bytes in its row}}
      %3 = hl.load %x[%i, %c1] dims [1] extents [%c64] {hl.access = #tma} : <f32, 2> -> !row
      // expected-remark @+1 {{its tile may end inside the tensor before its block does}}
      hl.store %0, %y[%c0] dims [0] extents [%n] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{it may start at a negative index}}
      hl.store %0, %y[%before] dims [0] extents [%c64] {hl.access = #tma} : !row -> <f32, 1>
      // expected-remark @+1 {{the launch has another access to its tensor, and one of the two is a store}}
      %5 = hl.load %y[%c0] dims [0] extents [%c64] {hl.access = #tma} : <f32, 1> -> !row
    }
  }
}

!half = tensor<128x64xf16>
!weights = tensor<64x64xf16>
!sums = tensor<128x64xf32>

hl.kernel @policy version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c64 = arith.constant 64 : i64
  %c128 = arith.constant 128 : i64
  %c4096 = arith.constant 4096 : i64
  %a = hl.tensor input "a" [%c4096, %c64] {aligned_base} : <f16, 2>
  %x = hl.tensor input "x" [%n] {aligned_base, aligned_rows} : <f32, 1>
  %halves = hl.tensor input "halves" [%n] : <f16, 1>
  %table = hl.tensor input "table" [%n] {aligned_base, aligned_rows} : <i64, 1>
  %y = hl.tensor output "y" [%c64] {aligned_base} : <f32, 1>
  %z = hl.tensor output "z" [%c128, %c64] {aligned_base} : <f32, 2>
  %left, %acc = builtin.unrealized_conversion_cast to !half, !sums

  // TMA takes the operand, the other load of its loop, and a store that is large enough.
  // CHECK-LABEL: "feeds_an_mma"
  hlgpu.launch "feeds_an_mma" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<tma>
        %right = hl.load %a[%iteration, %c0] dims [0, 1] extents [%c64, %c64] : <f16, 2> -> !weights
        // CHECK: hl.load{{.*}}transport<tma>
        %row = hl.load %x[%c0] dims [0] extents [%c64] : <f32, 1> -> !row
        %sum = hl.dot %left, %right, %acc extent %c64 : !half, !weights -> !sums
        // CHECK: hl.store{{.*}}transport<tma>
        hl.store %sum, %z[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
        // CHECK: hl.store{{[^{]*$}}
        hl.store %row, %y[%c0] dims [0] extents [%c64] : !row -> <f32, 1>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // The threads need this tile first, so TMA would gain nothing.
  // CHECK-LABEL: "computed_operand"
  hlgpu.launch "computed_operand" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<cp_async>
        %right = hl.load %a[%iteration, %c0] dims [0, 1] extents [%c64, %c64] : <f16, 2> -> !weights
        %negated = arith.negf %right : !weights
        %sum = hl.dot %left, %negated, %acc extent %c64 : !half, !weights -> !sums
        // CHECK: hl.store{{[^{]*$}}
        hl.store %sum, %z[%c0, %c0] dims [0, 1] extents [%c128, %c64] : !sums -> <f32, 2>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "pointers_asked"
  hlgpu.launch "pointers_asked" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<cp_async>
        %right = hl.load %a[%iteration, %c0] dims [0, 1] extents [%c64, %c64] {hl.access = #hl.access_config<indexing = pointer>}
            : <f16, 2> -> !weights
        %sum = hl.dot %left, %right, %acc extent %c64 : !half, !weights -> !sums
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A veto rules out both ways to shared memory.
  // CHECK-LABEL: "vetoed"
  hlgpu.launch "vetoed" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<registers>
        // expected-remark @+1 {{this load is prefetched into registers, by one iteration: there is no room}}
        %row = hl.load %x[%c0] dims [0] extents [%c64] {hlgpu.veto = #hlgpu.veto<"there is no room">} : <f32, 1> -> !row
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // A load that gives an address stays in registers, even if TMA is asked for.
  // CHECK-LABEL: "index"
  hlgpu.launch "index" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<registers>
        // expected-remark @+1 {{does not use TMA: another load's address or condition depends on it}}
        %entries = hl.load %table[%c0] dims [0] extents [%c64] {hl.access = #tma} : <i64, 1> -> tensor<64xi64>
        // CHECK: hl.gather{{.*}}transport<cp_async>
        %row = hl.gather %x[%c0] dims [-1] extents [%c64] indexed [0] by (%entries : tensor<64xi64>)
            : <f32, 1> -> !row
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "too_many_for_registers"
  hlgpu.launch "too_many_for_registers" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{[^{]*$}}
        %tile = hl.load %halves[%c0] dims [0] extents [%n] : <f16, 1> -> tensor<2048xf16>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // Three slots of the inner tile leave no room for two of the outer one.
  // CHECK-LABEL: "inner_loop_first"
  hlgpu.launch "inner_loop_first" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<pointer>
        // expected-remark @+1 {{this load is not prefetched: two stages of it would not fit in shared memory}}
        %outer = hl.load %x[%c0] dims [0] extents [%n] : <f32, 1> -> tensor<16384xf32>
        scf.for %step = %c0 to %n step %c1 : i64 {
          // CHECK: hl.load{{.*}}transport<cp_async>
          %inner = hl.load %x[%c0] dims [0] extents [%n] : <f32, 1> -> tensor<16384xf32>
        } {hl.loop = #hl.loop_config<stages = 3>}
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // Falling short of stages that the config left to the compiler gets no remark.
  // CHECK-LABEL: "unasked_stages"
  hlgpu.launch "unasked_stages" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hl.load{{.*}}transport<pointer>
        %tile = hl.load %x[%c0] dims [0] extents [%n] : <f32, 1> -> tensor<32768xf32>
      } {hl.loop = #hl.loop_config<stages = 3, default_stages = true>}
    }
  }
}

// Beside TMA's loads, a scalar alone does not get a ring, but it does if a vector needs one anyway.
// CHECK-LABEL: @beside_tma
!square = tensor<128x128xbf16>
hl.kernel @beside_tma version 1 target <"sm_100a"> stage expanded {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c128 = arith.constant 128 : i64
  %zero = arith.constant 0.0 : f32
  %a = hl.tensor input "a" [%n, %c128] {aligned_base} : <bf16, 2>
  %scales = hl.tensor input "scales" [%n] : <f32, 1>
  hlgpu.launch "beside_tma" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : tensor<128x128xf32>
      scf.for %step = %c0 to %n step %c1 : i64 {
        %x = hl.load %a[%step, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
        %y = hl.dot %x, %x, %zeros extent %c128 : !square, !square -> tensor<128x128xf32>
        // CHECK: transport<registers>{{.*}} -> tensor<f32>
        %scalar = hl.load %scales[%step] dims [] extents [] : <f32, 1> -> tensor<f32>
      } {hl.loop = #hl.loop_config<stages = 3>}
      scf.for %step = %c0 to %n step %c1 : i64 {
        %x = hl.load %a[%step, %c0] dims [0, 1] extents [%c128, %c128] : <bf16, 2> -> !square
        %y = hl.dot %x, %x, %zeros extent %c128 : !square, !square -> tensor<128x128xf32>
        // CHECK: transport<cp_async>{{.*}} -> tensor<f32>
        %scalar = hl.load %scales[%step] dims [] extents [] : <f32, 1> -> tensor<f32>
        %vector = hl.load %scales[%step] dims [0] extents [%c128] : <f32, 1> -> tensor<128xf32>
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }
}
