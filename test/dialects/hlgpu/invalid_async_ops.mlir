// RUN: tile-opt %s --split-input-file --verify-diagnostics

%buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
// expected-error @+1 {{needs a buffer that is allocated as a queue}}
%slot = hlgpu.pop %buffer : <tensor<64xf32>>

// -----

// expected-error @+1 {{has a swizzle width of 16 bytes, not 0, 32, 64 or 128}}
%buffer = hlgpu.alloc slots 1 {swizzle_width = 16} : <tensor<64xf32>>

// -----

// expected-error @+1 {{needs a matrix of at least 64 rows for tensor memory}}
%buffer = hlgpu.alloc slots 1 {tensor_memory} : <tensor<32x64xf32>>

// -----

!half = tensor<32x32xf16>
%a, %c = builtin.unrealized_conversion_cast to !half, tensor<32x32xf32>
// expected-error @+1 {{needs at least 64 rows, 8 columns and one step on this engine}}
%sum = hlgpu.mma wgmma [%a], [%a], %c depth 32 : [!half], [!half] -> tensor<32x32xf32>

// -----

!single = tensor<64x64xf32>
%a = builtin.unrealized_conversion_cast to !single
%b = hlgpu.alloc slots 1 : <!single>
// expected-error @+1 {{has an operand in a buffer that its engine cannot read}}
%sum = hlgpu.mma wgmma [%a], [%b], %a depth 64 : [!single], [!hlgpu.buffer<!single>] -> !single

// -----

!buffer = !hlgpu.buffer<tensor<64x64xf32>>
%b = hlgpu.alloc slots 1 : !buffer
%adds = arith.constant true
// expected-error @+1 {{needs its accumulator in tensor memory}}
hlgpu.tensor_mma [%b], [%b] transposed, %b adds %adds depth 64 : [!buffer], [!buffer] -> !buffer
