// Eight warps and one more would leave each thread 168 registers, so the launch gets a third
// warpgroup, which can hand its own over.
// RUN: tile-opt %S/../inputs/dots.mlir --to-buffered=from=expanded --hlgpu-assign-roles \
// RUN:   | FileCheck %s --check-prefix=DOTS
// DOTS-LABEL: @matmul
// DOTS:         hlgpu.launch {{.*}} warps 12
// DOTS:         hlgpu.role "compute" warps 8 registers 232 barrier 1
// DOTS-COUNT-2:   hlgpu.push {{.*}} #hlgpu.role<"load">
// DOTS:         hlgpu.role "load" warps 1 registers 40 barrier 2

// A push that is in no loop gains nothing.
// DOTS-LABEL: @chained
// DOTS: hlgpu.push {{[^#]*$}}
// DOTS: scf.for
// DOTS:   hlgpu.push {{.*}} #hlgpu.role<"load">

// Where registers cannot be handed over, no warp is added for that.
// RUN: tile-opt %S/../inputs/dots.mlir --to-buffered=from=expanded | sed s/sm_90a/sm_120/ \
// RUN:   | tile-opt --hlgpu-assign-roles | FileCheck %s --check-prefix=SINGLE
// SINGLE: hlgpu.launch {{.*}} warps 9
// SINGLE: hlgpu.role "load" warps 1 barrier 2

// RUN: tile-opt %s --hlgpu-assign-roles --verify-diagnostics | FileCheck %s \
// RUN:   --implicit-check-not='"load"' --implicit-check-not='"mma"'

!sums = tensor<256x256xf32>
!operand = tensor<256x256xf16>
hl.kernel @asked version 1 target <"sm_100a"> stage buffered {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  // A producer can repeat a loop to find an address, whether the push is in it or after it.
  // CHECK-LABEL: "carried"
  // CHECK: hlgpu.push {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load"
  hlgpu.launch "carried" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        hlgpu.push %x[%carried] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
        scf.yield %iteration : i64
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  // CHECK-LABEL: "counted"
  // CHECK: hlgpu.push {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load"
  hlgpu.launch "counted" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      %last = scf.for %iteration = %i to %n step %n iter_args(%carried = %i) -> i64 : i64 {
        scf.yield %iteration : i64
      }
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%last] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  hlgpu.launch "full" grid(%n, %n, %n) warps 32 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 32 {
      // expected-remark @+1 {{not warp specialised: 32 warps leave no room for another}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
  hlgpu.launch "starved" grid(%n, %n, %n) warps 16 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 16 {
      %a, %c = builtin.unrealized_conversion_cast to !operand, !sums
      %sum = hlgpu.mma wgmma [%a], [%a], %c depth 16 : [!operand], [!operand] -> !sums
      // expected-remark @+1 {{not warp specialised: wgmma needs the registers}}
      scf.for %iteration = %i to %n step %n : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> <tensor<64xf32>>
      } {hl.loop = #hl.loop_config<stages = 1, warp_specialize = true>}
    }
  }
}

!row = tensor<64xf32>
!slots = !hlgpu.buffer<!row>
!operands = !hlgpu.buffer<tensor<128x128xf16>>
!accumulator = !hlgpu.buffer<tensor<128x128xf32>>

hl.kernel @loads version 1 target <"sm_100a"> stage buffered {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %both = hl.tensor inout "both" [%n] : <f32, 1>
  %true = arith.constant true
  %h = hl.tensor input "h" [%n, %n] : <f16, 2>
  %operand, %start = builtin.unrealized_conversion_cast to tensor<128x128xf16>, tensor<128x128xf32>

  // By default, loads move only where they could hold up an asynchronous MMA.
  // CHECK-LABEL: "no_mma"
  hlgpu.launch "no_mma" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // One warp is enough for a few copies.
  // CHECK-LABEL: "asked"
  // CHECK: hlgpu.copy_async {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load" warps 1
  hlgpu.launch "asked" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %ring = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // A small copy beside those of TMA stays.
  // CHECK-LABEL: "beside_tma"
  // CHECK: hlgpu.push {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.role "load" warps 1
  hlgpu.launch "beside_tma" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      %ring = hlgpu.alloc slots 1 : !slots
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.push %x[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
        hlgpu.copy_async %x[%iteration] dims [0] extents [%n] to %ring width 1 : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // The many copies of an operand take a warpgroup.
  // CHECK-LABEL: "copied_operand"
  // CHECK: hlgpu.copy_async {{.*}} #hlgpu.role<"load">
  // CHECK: hlgpu.tensor_mma{{.*}} #hlgpu.role<"mma">
  // CHECK: hlgpu.role "load" warps 4
  // CHECK: hlgpu.role "mma" warps 1
  hlgpu.launch "copied_operand" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.copy_async %h[%iteration, %c0] dims [0, 1] extents [%n, %n] to %a width 8 : <f16, 2> -> !operands
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "turned_off"
  hlgpu.launch "turned_off" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "compute" to ["compute"] : !operands
    hlgpu.role "compute" warps 4 {
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.push %h[%iteration, %c0] dims [0, 1] extents [%n, %n] to %a : <f16, 2> -> !operands
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = false>}
    }
  }

  // CHECK-LABEL: "nothing_to_move"
  hlgpu.launch "nothing_to_move" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop is not warp specialised: it has no asynchronous load to move}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.barrier
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // A producer could overtake the store.
  // CHECK-LABEL: "also_written"
  hlgpu.launch "also_written" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop is not warp specialised: the launch also writes the tensor that it loads}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.push %both[%iteration] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
      %tile = builtin.unrealized_conversion_cast to !row
      hl.store %tile, %both[%c0] dims [0] extents [%n] : !row -> <f32, 1>
    }
  }

  // CHECK-LABEL: "address_from_a_queue"
  hlgpu.launch "address_from_a_queue" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] : !slots
    %indices = hlgpu.alloc slots 1 from "compute" to ["compute"] : <tensor<i64>>
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop is not warp specialised: an address, a condition or a loop's length depends on a tile that is itself loaded}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %slot = hlgpu.pop %indices : <tensor<i64>>
        %index = hlgpu.read %indices[%slot] : <tensor<i64>> -> tensor<i64>
        %begin = hl.item %index : tensor<i64>
        hlgpu.push %x[%begin] dims [0] extents [%n] to %queue : <f32, 1> -> !slots
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }
}

hl.kernel @mmas version 1 target <"sm_100a"> stage buffered {
  %n = hl.size "N"
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %true = arith.constant true
  %operand, %start = builtin.unrealized_conversion_cast to tensor<128x128xf16>, tensor<128x128xf32>

  // The other warps compute each operand while the MMA role works on the last.
  // CHECK-LABEL: "computed_operand"
  // CHECK: hlgpu.tensor_mma{{.*}} #hlgpu.role<"mma">
  // CHECK: hlgpu.role "mma" warps 1
  hlgpu.launch "computed_operand" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %a = hlgpu.alloc slots 1 : !operands
        hlgpu.write %operand, %a : tensor<128x128xf16> -> !operands
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 3>}
    }
  }

  // CHECK-LABEL: "taking_turns"
  hlgpu.launch "taking_turns" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-remark @+1 {{this loop is not warp specialised: each iteration both computes its operand and needs its result}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        %a = hlgpu.alloc slots 1 : !operands
        %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
        hlgpu.write %operand, %a : tensor<128x128xf16> -> !operands
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // CHECK-LABEL: "written_accumulator"
  hlgpu.launch "written_accumulator" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      hlgpu.write %start, %acc : tensor<128x128xf32> -> !accumulator
      // expected-remark @+1 {{this loop is not warp specialised: the other warps write its accumulator}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.tensor_mma [%a], [%a], %acc adds %true depth 128 : [!operands], [!operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // CHECK-LABEL: "split_operands"
  hlgpu.launch "split_operands" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operands
      %acc = hlgpu.alloc slots 1 {tensor_memory} : !accumulator
      // expected-remark @+1 {{this loop is not warp specialised: its operands are split into parts}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.tensor_mma [%a, %a], [%a, %a], %acc adds %true depth 128 
            : [!operands, !operands], [!operands, !operands] -> !accumulator
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }

  // Each accumulator fills tensor memory. As a queue, the second would be live beside the first.
  // CHECK-LABEL: "no_room"
  // CHECK: hlgpu.tensor_mma{{.*}} #hlgpu.role<"mma">
  // CHECK: hlgpu.role "mma" warps 1
  hlgpu.launch "no_room" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : <tensor<128x16xf16>>
      %wide = hlgpu.alloc slots 1 : <tensor<16x512xf16>>
      %first = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x512xf32>>
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.tensor_mma [%a], [%wide], %first adds %true depth 16
            : [!hlgpu.buffer<tensor<128x16xf16>>], [!hlgpu.buffer<tensor<16x512xf16>>] -> <tensor<128x512xf32>>
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
      %second = hlgpu.alloc slots 1 {tensor_memory} : <tensor<128x512xf32>>
      // expected-remark @+1 {{this loop is not warp specialised: its buffers would have to last for the whole launch}}
      scf.for %iteration = %c0 to %n step %c1 : i64 {
        hlgpu.tensor_mma [%a], [%wide], %second adds %true depth 16
            : [!hlgpu.buffer<tensor<128x16xf16>>], [!hlgpu.buffer<tensor<16x512xf16>>] -> <tensor<128x512xf32>>
      } {hl.loop = #hl.loop_config<stages = 2, warp_specialize = true>}
    }
  }
}
