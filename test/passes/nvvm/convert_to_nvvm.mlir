// RUN: tile-opt %s --split-input-file --hlgpu-convert-to-nvvm --verify-diagnostics | FileCheck %s

!tile = tensor<128xf32, #hlgpu.layout<lanes = [4, 8, 16, 32, 64]>>

// The parameters are the arguments, a scalar as its bits, and then the sizes that are not fixed.
// CHECK-NOT: hl.kernel
// CHECK: llvm.func @first(%{{[a-z0-9]+}}: !llvm.ptr<1>{{[^%]*}}, %{{[a-z0-9]+}}: i16, %{{[a-z0-9]+}}: i8, %{{[a-z0-9]+}}: i64)
// CHECK-SAME: nvvm.kernel, nvvm.maxnreg = 64 : i32
// CHECK-SAME: nvvm.reqntid = array<i32: 256>
// CHECK: nvvm.read.ptx.sreg.nctaid.x
// CHECK: nvvm.barrier
// CHECK: llvm.func @second
// CHECK-NOT: maxnreg
// CHECK-SAME: nvvm.reqntid = array<i32: 32>
hl.kernel @k version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %fixed = hl.size "K" = 4
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %scale = hl.scalar "scale" : f16
  %flag = hl.scalar "flag" : i1
  %sms = hlgpu.sm_count
  hlgpu.launch "first" grid(%sms, %n, %n) warps 8 attributes {max_registers = 64} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 {
      %ctas = hlgpu.grid_size
      hlgpu.barrier
    }
  }
  hlgpu.launch "second" grid(%n, %n, %n) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
    }
  }
}

// Every address follows from the wait, so no access can be moved before it.
// CHECK-LABEL: llvm.func @overlapping
// CHECK-SAME: (%[[X:[a-z0-9]+]]: !llvm.ptr<1>
hl.kernel @overlapping version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  hlgpu.launch "overlapping" grid(%n, %n, %n) warps 1 attributes {overlaps} {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      // CHECK: %[[BASE:.*]] = llvm.inline_asm has_side_effects "griddepcontrol.wait;", "=l,0,~{memory}" %[[X]]
      // CHECK: llvm.getelementptr {{.*}}%[[BASE]][
      // CHECK: ld.global
      %tile = hl.load %x[%i] dims [0] extents [%n] : <f32, 1> -> !tile
    }
  }
}

// A loop carries each of a tile's registers.
// CHECK-LABEL: llvm.func @carried
hl.kernel @carried version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "carried" grid(%n, %c1, %c1) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      // CHECK: scf.for {{.*}} -> (f32, f32, f32, f32)
      %last = scf.for %iteration = %c0 to %n step %c1 iter_args(%kept = %tile) -> !tile : i64 {
        scf.yield %kept : !tile
      }
    }
  }
}

hl.kernel @conditions version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %zero = arith.constant 0.0 : f32

  // A condition gives each of a tile's registers too.
  // CHECK-LABEL: llvm.func @either
  // CHECK:      scf.if %{{.*}} -> (f32, f32, f32, f32)
  // CHECK:      } else {
  // CHECK-NEXT:   scf.yield %[[ZERO:[a-z_0-9]+]], %[[ZERO]], %[[ZERO]], %[[ZERO]] :
  // CHECK:      scf.if %{{[0-9]+}} {
  // CHECK-NEXT:   nvvm.barrier0
  // CHECK-NEXT: }{{$}}
  hlgpu.launch "either" grid(%n, %n, %n) warps 1 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 {
      %tile = hl.splat %zero : !tile
      %holds = arith.cmpi ne, %i, %j : i64
      %either = scf.if %holds -> !tile {
        %power = math.exp %tile : !tile
        scf.yield %power : !tile
      } else {
        scf.yield %tile : !tile
      }
      scf.if %holds {
        hlgpu.barrier
      }
    }
  }
}

// -----

hl.kernel @no_layout version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "no_layout" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{has no layout; hlgpu-assign-layouts must run first}}
      %tile = hl.splat %zero : tensor<8xf32>
    }
  }
}

// -----

hl.kernel @unplaced version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  hlgpu.launch "unplaced" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{needs an offset and a swizzle}}
      %buffer = hlgpu.alloc slots 1 : <tensor<8xf32>>
    }
  }
}

// -----

hl.kernel @foreign version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0.0 : f32
  hlgpu.launch "foreign" grid(%n, %c1, %c1) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{cannot be lowered to NVVM}}
      %0 = math.acosh %zero : f32
    }
  }
}
