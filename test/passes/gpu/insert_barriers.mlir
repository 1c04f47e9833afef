// Every barrier that is not checked for fails the test.
// RUN: tile-opt %s --hlgpu-insert-barriers | FileCheck %s --implicit-check-not=hlgpu.barrier

!tile = tensor<128xf32>
!buffer = !hlgpu.buffer<tensor<128xf32>>

// One barrier serves both buffers, and reads do not conflict.
// CHECK-LABEL: @read_after_write
hl.kernel @read_after_write version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "read_after_write" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %b = hlgpu.alloc slots 1 {offset = 512} : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      hlgpu.write %tile, %b : !tile -> !buffer
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hlgpu.read
      %0 = hlgpu.read %a : !buffer -> !tile
      %1 = hlgpu.read %b : !buffer -> !tile
      %2 = hlgpu.read %a : !buffer -> !tile
    }
  }
}

// CHECK-LABEL: @write_after_read
hl.kernel @write_after_read version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "write_after_read" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %tile = hlgpu.read %a : !buffer -> !tile
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hlgpu.write
      hlgpu.write %tile, %a : !tile -> !buffer
    }
  }
}

// CHECK-LABEL: @write_after_write
hl.kernel @write_after_write version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "write_after_write" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      // CHECK: hlgpu.write
      // CHECK-NEXT: hlgpu.barrier
      hlgpu.write %tile, %a : !tile -> !buffer
    }
  }
}

// Buffers conflict by their bytes, not by their names.
// CHECK-LABEL: @reused_memory
hl.kernel @reused_memory version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "reused_memory" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %b = hlgpu.alloc slots 1 {offset = 384} : !buffer
      %tile = hlgpu.read %a : !buffer -> !tile
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hlgpu.write
      hlgpu.write %tile, %b : !tile -> !buffer
    }
  }
}

// CHECK-LABEL: @later_slot
hl.kernel @later_slot version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "later_slot" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 2 {offset = 0} : !buffer
      %b = hlgpu.alloc slots 1 {offset = 512} : !buffer
      %tile = hlgpu.read %a : !buffer -> !tile
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hlgpu.write
      hlgpu.write %tile, %b : !tile -> !buffer
    }
  }
}

// CHECK-LABEL: @disjoint_buffers
hl.kernel @disjoint_buffers version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "disjoint_buffers" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %b = hlgpu.alloc slots 1 {offset = 512} : !buffer
      %tile = hlgpu.read %a : !buffer -> !tile
      hlgpu.write %tile, %b : !tile -> !buffer
    }
  }
}

// CHECK-LABEL: @existing_barrier
hl.kernel @existing_barrier version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "existing_barrier" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %tile = hlgpu.read %a : !buffer -> !tile
      // CHECK: hlgpu.barrier
      hlgpu.barrier
      hlgpu.write %tile, %a : !tile -> !buffer
    }
  }
}

// An iteration's write follows the read of the iteration before.
// CHECK-LABEL: @next_iteration
hl.kernel @next_iteration version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "next_iteration" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      // CHECK: scf.for
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hlgpu.write
        hlgpu.write %tile, %a : !tile -> !buffer
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hlgpu.read
        %0 = hlgpu.read %a : !buffer -> !tile
      }
    }
  }
}

// The loop's own barrier cannot be relied on.
// CHECK-LABEL: @loop_without_iterations
hl.kernel @loop_without_iterations version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "loop_without_iterations" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.barrier
        hlgpu.barrier
      }
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hlgpu.read
      %0 = hlgpu.read %a : !buffer -> !tile
    }
  }
}

// A copy has written its buffer at its wait, and must not start while the buffer is read.
// CHECK-LABEL: @copy
hl.kernel @copy version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "copy" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hlgpu.copy_async
        hlgpu.copy_async %x[%i] dims [0] extents [%n] to %a width 4 : <f32, 1> -> !buffer
        hlgpu.commit
        hlgpu.wait %a pending 0 : !buffer
        // CHECK: hlgpu.wait
        // CHECK-NEXT: hlgpu.barrier
        %0 = hlgpu.read %a : !buffer -> !tile
      }
    }
  }
}

// Refilling just after the wait lets one barrier serve both hazards.
// CHECK-LABEL: @ring
hl.kernel @ring version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "ring" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.wait %a pending 0 : !buffer
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hlgpu.copy_async
        hlgpu.copy_async %x[%i] dims [0] extents [%n] to %a width 4 : <f32, 1> -> !buffer
        hlgpu.commit
        %0 = hlgpu.read %a : !buffer -> !tile
      }
    }
  }
}

// An instance sees its own stores, whichever thread made them and through whichever view.
// CHECK-LABEL: @load_after_store
hl.kernel @load_after_store version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  %view = hl.view %x [%n] : <f32, 1> -> <f32, 1>
  hlgpu.launch "load_after_store" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      hl.store %tile, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hl.load
      %0 = hl.load %view[%j] dims [0] extents [%n] : <f32, 1> -> !tile
    }
  }
}

// CHECK-LABEL: @store_after_load
hl.kernel @store_after_load version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "store_after_load" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %0 = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hl.store
      hl.store %tile, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @different_tensors
hl.kernel @different_tensors version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "different_tensors" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %0 = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      %1 = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %0, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}

// CHECK-LABEL: @stores_in_a_sequential_loop
hl.kernel @stores_in_a_sequential_loop version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "stores_in_a_sequential_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hl.store
        hl.store %tile, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      }
    }
  }
}

// Its iterations are different instances, which share no element of a tensor.
// CHECK-LABEL: @stores_in_a_persistent_loop
hl.kernel @stores_in_a_persistent_loop version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "stores_in_a_persistent_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hl.store %tile, %x[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      } {hl.independent}
    }
  }
}

// They do share the CTA's buffers.
// CHECK-LABEL: @buffer_in_a_persistent_loop
hl.kernel @buffer_in_a_persistent_loop version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "buffer_in_a_persistent_loop" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %tile = hl.splat %zero : !tile
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        // CHECK: hlgpu.barrier
        // CHECK-NEXT: hlgpu.write
        hlgpu.write %tile, %a : !tile -> !buffer
      } {hl.independent}
    }
  }
}

hl.kernel @conditions version 1 target <"sm_100a"> stage allocated {
  %n = hl.size "N"
  %tile, %holds = builtin.unrealized_conversion_cast to !tile, i1

  // The branch may not be taken, so its barrier does not serve what follows.
  // CHECK-LABEL: "barrier_in_one_branch"
  // CHECK:      scf.if
  // CHECK-NEXT:   hlgpu.barrier
  // CHECK:      }
  // CHECK-NEXT: hlgpu.barrier
  hlgpu.launch "barrier_in_one_branch" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      scf.if %holds {
        %inside = hlgpu.read %a : !buffer -> !tile
      }
      %after = hlgpu.read %a : !buffer -> !tile
    }
  }

  // CHECK-LABEL: "barrier_in_both_branches"
  // CHECK:      scf.if
  // CHECK-NEXT:   hlgpu.barrier
  // CHECK:      } else {
  // CHECK-NEXT:   hlgpu.barrier
  hlgpu.launch "barrier_in_both_branches" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      hlgpu.write %tile, %a : !tile -> !buffer
      scf.if %holds {
        %first = hlgpu.read %a : !buffer -> !tile
      } else {
        %second = hlgpu.read %a : !buffer -> !tile
      }
      %after = hlgpu.read %a : !buffer -> !tile
    }
  }

  // The two branches cannot race, but what follows can race with either.
  // CHECK-LABEL: "write_in_one_branch"
  // CHECK:      hlgpu.write
  // CHECK-NEXT: }
  // CHECK-NEXT: hlgpu.barrier
  hlgpu.launch "write_in_one_branch" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 {offset = 0} : !buffer
      scf.if %holds {
        %inside = hlgpu.read %a : !buffer -> !tile
      } else {
        hlgpu.write %tile, %a : !tile -> !buffer
      }
      %after = hlgpu.read %a : !buffer -> !tile
    }
  }
}

// The first drain shares the barrier that the read needs. The second follows its store too closely.
// CHECK-LABEL: @drains
hl.kernel @drains version 1 target <"sm_90a"> stage allocated {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %y = hl.tensor output "y" [%n] : <f32, 1>
  %z = hl.tensor output "z" [%n] : <f32, 1>
  %tile = builtin.unrealized_conversion_cast to !tile
  hlgpu.launch "drains" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %out = hlgpu.alloc slots 1 {offset = 0} : !buffer
      %other = hlgpu.alloc slots 1 {offset = 512} : !buffer
      %operand = hlgpu.alloc slots 1 {offset = 1024} : !buffer
      hlgpu.store_async %out, %y[%c0] dims [0] extents [%n] : !buffer -> <f32, 1>
      hlgpu.mma_wait wgmma pending 0 frees [%operand : !buffer]
      // CHECK:      hlgpu.write
      // CHECK-NEXT: hlgpu.drain
      // CHECK-NEXT: hlgpu.barrier
      // CHECK-NEXT: hlgpu.read
      // CHECK-NEXT: hlgpu.write
      hlgpu.write %tile, %other : !tile -> !buffer
      %0 = hlgpu.read %other : !buffer -> !tile
      hlgpu.drain %out : !buffer
      hlgpu.write %0, %out : !tile -> !buffer
      // CHECK-NEXT: hlgpu.barrier
      // CHECK-NEXT: hlgpu.store_async
      // CHECK-NEXT: hlgpu.write
      // CHECK-NEXT: hlgpu.barrier
      // CHECK-NEXT: hlgpu.read
      // CHECK-NEXT: hlgpu.drain
      // CHECK-NEXT: hlgpu.barrier
      hlgpu.store_async %out, %z[%c0] dims [0] extents [%n] : !buffer -> <f32, 1>
      hlgpu.write %tile, %other : !tile -> !buffer
      %1 = hlgpu.read %other : !buffer -> !tile
      hlgpu.drain %out : !buffer
      hlgpu.write %1, %out : !tile -> !buffer
    }
  }
}

// One thread releases what all have stored, and acquires what all will load.
// CHECK-LABEL: @ordered_atomics
hl.kernel @ordered_atomics version 1 target <"sm_90a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %one = arith.constant 1 : i32
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %y = hl.tensor inout "y" [%n] : <f32, 1>
  %flags = hl.tensor inout "flags" [%n] : <i32, 1>
  hlgpu.launch "ordered_atomics" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %ones = hl.splat %one : tensor<1xi32>
      %own = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
      hl.store %own, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      // CHECK: hlgpu.barrier
      // CHECK-NEXT: hl.atomic
      // CHECK-NEXT: hl.load
      // CHECK-NEXT: hlgpu.barrier
      %old = hl.atomic add %ones, %flags[%j] dims [0] extents [%c1] indexed [] {acquires, releases}
          : tensor<1xi32> -> <i32, 1>
      %input = hl.load %x[%j] dims [0] extents [%n] : <f32, 1> -> !tile
      %theirs = hl.load %y[%j] dims [0] extents [%n] : <f32, 1> -> !tile
    }
  }
}

// A cluster's barrier separates the accesses to a buffer, but not those to a tensor.
// CHECK-LABEL: @across_a_cluster
hl.kernel @across_a_cluster version 1 target <"sm_90a"> stage allocated {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  %y = hl.tensor output "y" [%n] : <f32, 1>
  hlgpu.launch "across_a_cluster" grid(%n, %c1, %c1) warps 4 attributes {cluster = 2 : i64} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %zeros = hl.splat %zero : !tile
      %parts = hlgpu.alloc slots 1 {offset = 0 : i64} : !buffer
      hl.store %zeros, %y[%i] dims [0] extents [%n] : !tile -> <f32, 1>
      hlgpu.write %zeros, %parts : !tile -> !buffer
      hlgpu.cluster_barrier %parts : !buffer
      // CHECK: hlgpu.read
      // CHECK-NEXT: hlgpu.barrier
      %own = hlgpu.read %parts : !buffer -> !tile
      hl.store %own, %y[%j] dims [0] extents [%n] : !tile -> <f32, 1>
    }
  }
}
