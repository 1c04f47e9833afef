// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{attribute 'slots' failed to satisfy constraint}}
%b = hlgpu.alloc slots 0 : <tensor<8xf32>>

// -----

// expected-error @+1 {{slots must have sizes that are powers of two, and no layout}}
%b = hlgpu.alloc slots 1 : <tensor<100xf32>>

// -----

// expected-error @+1 {{slots must have sizes that are powers of two, and no layout}}
%b = hlgpu.alloc slots 1 : <tensor<?xf32>>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
// expected-error @+1 {{slots must have sizes that are powers of two, and no layout}}
%b = hlgpu.alloc slots 1 : <tensor<32xf32, #lanes>>

// -----

// expected-error @+1 {{swizzle must give each of the 8 elements a place of its own}}
%b = hlgpu.alloc slots 1 {swizzle = array<i32: 1, 2>} : <tensor<8xf32>>

// -----

// expected-error @+1 {{swizzle must give each of the 8 elements a place of its own}}
%b = hlgpu.alloc slots 1 {swizzle = array<i32: 1, 2, 3>} : <tensor<8xf32>>

// -----

// expected-error @+1 {{swizzle must give each of the 8 elements a place of its own}}
%b = hlgpu.alloc slots 1 {swizzle = array<i32: 1, 2, 8>} : <tensor<8xf32>>

// -----

%b = hlgpu.alloc slots 1 : <tensor<8xf32>>
%t = builtin.unrealized_conversion_cast to tensor<8xf16>
// expected-error @+1 {{moves 'tensor<8xf16>', but a slot holds 'tensor<8xf32>'}}
hlgpu.write %t, %b : tensor<8xf16> -> <tensor<8xf32>>

// -----

%b = hlgpu.alloc slots 1 : <tensor<8xf32>>
// expected-error @+1 {{moves 'tensor<4xf32>', but a slot holds 'tensor<8xf32>'}}
%t = hlgpu.read %b : <tensor<8xf32>> -> tensor<4xf32>

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %b = hlgpu.alloc slots 1 : <tensor<8xf32>>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{moves 32 bytes at a time, not 4, 8 or 16}}
    hlgpu.copy_async %x[%i, %i] dims [1] extents [%n] to %b width 8 : <f32, 2> -> <tensor<8xf32>>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %b = hlgpu.alloc slots 1 : <tensor<8xf32>>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{has 1 offsets for a tensor of rank 2}}
    hlgpu.copy_async %x[%i] dims [1] extents [%n] to %b width 4 : <f32, 2> -> <tensor<8xf32>>
  }
}

// -----

%b = hlgpu.alloc slots 1 : <tensor<8xf32>>
// expected-error @+1 {{attribute 'pending' failed to satisfy constraint}}
hlgpu.wait %b pending -1 : !hlgpu.buffer<tensor<8xf32>>

// -----

// expected-error @+1 {{has a swizzle width of 16 bytes, not 0, 32, 64 or 128}}
%buffer = hlgpu.alloc slots 1 {swizzle_width = 16} : <tensor<64xf32>>

// -----

// expected-error @+1 {{needs a matrix of at least 64 rows for tensor memory}}
%buffer = hlgpu.alloc slots 1 {tensor_memory} : <tensor<32x64xf32>>

// -----

// expected-error @+1 {{needs both a producer and consumers, or neither}}
%b = hlgpu.alloc slots 1 from "load" to [] : <tensor<8xf32>>
