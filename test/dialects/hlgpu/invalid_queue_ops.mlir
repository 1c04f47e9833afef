// RUN: tile-opt %s --split-input-file --verify-diagnostics

%buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
// expected-error @+1 {{needs a buffer that is allocated as a queue}}
%slot = hlgpu.pop %buffer : <tensor<64xf32>>

// -----

%buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
// expected-error @+1 {{needs a buffer that is allocated as a queue}}
%slot = hlgpu.reserve %buffer : <tensor<64xf32>>

// -----

%buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
// expected-error @+1 {{needs a buffer that is allocated as a queue}}
hlgpu.publish %buffer after threads : <tensor<64xf32>>

// -----

%buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
// expected-error @+1 {{needs a buffer that is allocated as a queue}}
hlgpu.release %buffer after threads : <tensor<64xf32>>

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <f32, 1>
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 {
      %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
      // expected-error @+1 {{needs a buffer that is allocated as a queue}}
      hlgpu.push %x[%i] dims [0] extents [%n] to %buffer : <f32, 1> -> <tensor<64xf32>>
    }
  }
}

// -----

%queue = hlgpu.alloc slots 2 from "load" to ["compute"] : <tensor<64xf32>>
// expected-error @+1 {{cannot follow copies, which read no slot}}
hlgpu.release %queue after copies : <tensor<64xf32>>
