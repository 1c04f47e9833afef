// The rules that concern several ops at once: who may use a queue, and what must be waited for.
// RUN: tile-opt %s --split-input-file --verify-diagnostics

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{must stand beside the roles that it names}}
    %queue = hlgpu.alloc slots 2 from "load" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{must stand beside the roles that it names}}
    %queue = hlgpu.alloc slots 2 from "compute" to ["compute", "store"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{must stand beside the roles that it names}}
      %queue = hlgpu.alloc slots 2 from "compute" to ["compute"] : <tensor<64xf32>>
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "load" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 barrier 1 {
      // expected-error @+1 {{is in the role 'compute', which is not the producer of its queue}}
      %slot = hlgpu.reserve %queue : <tensor<64xf32>>
    }
    hlgpu.role "load" warps 4 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "load" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    hlgpu.role "load" warps 4 barrier 2 {
      // expected-error @+1 {{is in the role 'load', which is not a consumer of its queue}}
      %slot = hlgpu.pop %queue : <tensor<64xf32>>
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{fills a queue that has no publish after copies}}
      hlgpu.copy_async %x[%i] dims [0] extents [%n] to %queue width 1 : <f32, 1> -> <tensor<64xf32>>
      hlgpu.publish %queue after threads : <tensor<64xf32>>
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %tile = builtin.unrealized_conversion_cast to tensor<64xf32>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{fills a queue that has no publish after threads}}
      hlgpu.write %tile, %queue : tensor<64xf32> -> <tensor<64xf32>>
    }
  }
}

// -----

// From the stage `pipelined` on, whatever is started must be waited for.
!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c = builtin.unrealized_conversion_cast to !sums
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operand
      // expected-error @+1 {{needs an hlgpu.mma_wait before its result is used}}
      %started = hlgpu.mma wgmma [%a], [%a], %c depth 64 : [!operand], [!operand] -> !sums
      %early = math.exp %started : !sums
    }
  }
}

// -----

!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %c = builtin.unrealized_conversion_cast to !sums
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operand
      %total = scf.for %iteration = %i to %n step %n iter_args(%acc = %c) -> !sums : i64 {
        // expected-error @+1 {{needs an hlgpu.mma_wait before its result is used}}
        %started = hlgpu.mma wgmma [%a], [%a], %acc depth 64 : [!operand], [!operand] -> !sums
        scf.yield %started : !sums
      }
      %early = math.exp %total : !sums
    }
  }
}

// -----

!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operand
      %acc = hlgpu.alloc slots 1 {tensor_memory} : <!sums>
      %adds = arith.constant true
      // expected-error @+1 {{needs a queue for its accumulator, or else to commit and be waited for}}
      hlgpu.tensor_mma [%a], [%a], %acc adds %adds depth 64 {commits} : [!operand], [!operand] -> <!sums>
    }
  }
}

// -----

!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operand
      %acc = hlgpu.alloc slots 1 {tensor_memory} : <!sums>
      %adds = arith.constant true
      // expected-error @+1 {{needs a queue for its accumulator, or else to commit and be waited for}}
      hlgpu.tensor_mma [%a], [%a], %acc adds %adds depth 64 : [!operand], [!operand] -> <!sums>
      hlgpu.mma_wait tcgen05 pending 0 frees [%acc : !hlgpu.buffer<!sums>]
    }
  }
}

// -----

hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
      // expected-error @+1 {{needs a queue for its buffer, or else an hlgpu.wait}}
      hlgpu.copy_async %x[%i] dims [0] extents [%n] to %buffer width 1 : <f32, 1> -> <tensor<64xf32>>
    }
  }
}

// -----

hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
      // expected-error @+1 {{needs an hlgpu.drain of its buffer}}
      hlgpu.store_async %buffer, %x[%i] dims [0] extents [%n] : <tensor<64xf32>> -> <f32, 1>
    }
  }
}

// -----

hl.kernel @k version 1 target <"sm_100a"> stage pipelined {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      scf.for %iteration = %i to %n step %n : i64 {
        // expected-error @+1 {{needs an hlgpu.release in its role}}
        %slot = hlgpu.pop %queue : <tensor<64xf32>>
      }
    }
  }
}

// -----

// At the stage `synchronized`, fences must order the threads with the async proxy.
hl.kernel @k version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %queue = hlgpu.alloc slots 2 from "compute" to ["compute"] : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
      %slot = hlgpu.pop %queue : <tensor<64xf32>>
      hlgpu.proxy_fence
      %tile = hlgpu.read %queue[%slot] : <tensor<64xf32>> -> tensor<64xf32>
      // expected-error @+1 {{needs an hlgpu.proxy_fence or a barrier after the reads of its slot}}
      hlgpu.release %queue after threads : <tensor<64xf32>>
    }
  }
}

// -----

// A fence after the barrier would not cover the writes of the other threads.
hl.kernel @k version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  %tile = builtin.unrealized_conversion_cast to tensor<64xf32>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
      // expected-error @+1 {{needs an hlgpu.proxy_fence before TMA or an MMA reads its buffer}}
      hlgpu.write %tile, %buffer : tensor<64xf32> -> <tensor<64xf32>>
      hlgpu.barrier
      hlgpu.proxy_fence
      hlgpu.store_async %buffer, %x[%i] dims [0] extents [%n] : <tensor<64xf32>> -> <f32, 1>
      hlgpu.drain %buffer : !hlgpu.buffer<tensor<64xf32>>
    }
  }
}

// -----

!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n, %n] : <f16, 2>
  %c = builtin.unrealized_conversion_cast to !sums
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %a = hlgpu.alloc slots 1 : !operand
      hlgpu.copy_async %x[%i, %j] dims [0, 1] extents [%n, %n] to %a width 8 : <f16, 2> -> !operand
      // expected-error @+1 {{needs an hlgpu.proxy_fence before TMA or an MMA reads its buffer}}
      hlgpu.wait %a pending 0 : !operand
      %started = hlgpu.mma wgmma [%a], [%a], %c depth 64 : [!operand], [!operand] -> !sums
      %done = hlgpu.mma_wait wgmma pending 0 frees [%a : !operand] gives [%started : !sums]
    }
  }
}

// -----

!operand = !hlgpu.buffer<tensor<64x64xf16>>
!sums = tensor<64x64xf32>
hl.kernel @k version 1 target <"sm_100a"> stage synchronized {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n, %n] : <f16, 2>
  %c = builtin.unrealized_conversion_cast to !sums
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = hlgpu.alloc slots 1 from "load" to ["compute"] : !operand
    hlgpu.role "compute" warps 4 barrier 1 {
      // expected-error @+1 {{needs an hlgpu.proxy_fence before TMA or an MMA reads its buffer}}
      %slot = hlgpu.pop %a : !operand
      %started = hlgpu.mma wgmma [%a], [%a], %c depth 64 : [!operand], [!operand] -> !sums
      %done = hlgpu.mma_wait wgmma pending 0 frees [%a : !operand] gives [%started : !sums]
    }
    hlgpu.role "load" warps 4 barrier 2 {
      hlgpu.copy_async %x[%i, %j] dims [0, 1] extents [%n, %n] to %a width 8 : <f16, 2> -> !operand
      hlgpu.publish %a after copies : !operand
    }
  }
}

// -----

// Each choice belongs on certain ops, and under its own name.
// expected-error @+1 {{cannot have this value of the attribute "hlgpu.engine"}}
hlgpu.barrier {hlgpu.engine = #hlgpu.engine<wgmma>}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      // expected-error @+1 {{cannot have this value of the attribute "hlgpu.transport"}}
      %tile = hl.load %x[%i] dims [0] extents [%n] {hlgpu.transport = #hlgpu.veto<"none">} : <f32, 1> -> tensor<64xf32>
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
      // expected-error @+1 {{is to move to the role 'load', which its launch lacks}}
      hlgpu.copy_async %x[%i] dims [0] extents [%n] to %buffer width 1 {hlgpu.role = #hlgpu.role<"load">} : <f32, 1> -> <tensor<64xf32>>
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 attributes {cluster = 1} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    // expected-error @+1 {{can be shared only in a cluster}}
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] shared multicast : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 attributes {cluster = 4} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    // expected-error @+1 {{can be paired only in a cluster of two}}
    %queue = hlgpu.alloc slots 1 from "compute" to ["compute"] shared paired : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
    }
  }
}
