// RUN: tile-opt %s --split-input-file --verify-diagnostics

%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{needs one or more products of the same types}}
%r = "hlgpu.mma"(%c) {engine = 1 : i32, depth = 8, operandSegmentSizes = array<i32: 0, 0, 1, 0, 0, 0>}
    : (tensor<8x8xf32>) -> tensor<8x8xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<8x8xf32>
%b = builtin.unrealized_conversion_cast to tensor<4x8xf32>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{cannot add 'tensor<8x8xf32>' times 'tensor<4x8xf32>' to 'tensor<8x8xf32>'}}
%r = hlgpu.mma sync [%a], [%b], %c depth 8 : [tensor<8x8xf32>], [tensor<4x8xf32>] -> tensor<8x8xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<8x8xf32>
%b = builtin.unrealized_conversion_cast to tensor<8x8xf32>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{depth 9 is past the contracted size, 8}}
%r = hlgpu.mma sync [%a], [%b], %c depth 9 : [tensor<8x8xf32>], [tensor<8x8xf32>] -> tensor<8x8xf32>

// -----

%a, %c = builtin.unrealized_conversion_cast to tensor<32x32xf16>, tensor<32x32xf32>
// expected-error @+1 {{can start only a wgmma late, and only at a whole step below its depth}}
%r = hlgpu.mma sync [%a], [%a], %c start 16 depth 32 : [tensor<32x32xf16>], [tensor<32x32xf16>] -> tensor<32x32xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<8x8xf16>
%b = builtin.unrealized_conversion_cast to tensor<8x8xf16>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{contracts 8 elements, but one step takes 16}}
%r = hlgpu.mma sync [%a], [%b], %c depth 8 : [tensor<8x8xf16>], [tensor<8x8xf16>] -> tensor<8x8xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<8x8xf16>
%b = builtin.unrealized_conversion_cast to tensor<8x8xf16>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{needs operands of its accumulator's type for fma}}
%r = hlgpu.mma fma [%a], [%b], %c depth 8 : [tensor<8x8xf16>], [tensor<8x8xf16>] -> tensor<8x8xf32>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%a = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
%b = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
// expected-error @+1 {{layouts are not those that its engine takes}}
%r = hlgpu.mma sync [%a], [%b], %c depth 8 : [tensor<8x8xf32, #lanes>], [tensor<8x8xf32, #lanes>] -> tensor<8x8xf32, #lanes>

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

// -----

%b = hlgpu.alloc slots 1 : <tensor<64x64xf16>>
// expected-error @+1 {{needs an asynchronous engine}}
hlgpu.mma_wait sync pending 0 frees [%b : !hlgpu.buffer<tensor<64x64xf16>>]

// -----

%a = builtin.unrealized_conversion_cast to tensor<2x64x64xf16>
%c = builtin.unrealized_conversion_cast to tensor<2x64x64xf32>
// expected-error @+1 {{cannot take a batch on this engine}}
%r = hlgpu.mma wgmma [%a], [%a], %c depth 64 : [tensor<2x64x64xf16>], [tensor<2x64x64xf16>] -> tensor<2x64x64xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<32x32xi8>
%c = builtin.unrealized_conversion_cast to tensor<32x32xf32>
// expected-error @+1 {{cannot add 'tensor<32x32xi8>' times 'tensor<32x32xi8>' to 'tensor<32x32xf32>'}}
%r = hlgpu.mma sync [%a], [%a], %c depth 32 : [tensor<32x32xi8>], [tensor<32x32xi8>] -> tensor<32x32xf32>

// -----

%a = builtin.unrealized_conversion_cast to tensor<32x32xf8E5M2>
%s = builtin.unrealized_conversion_cast to tensor<32x1xf8E8M0FNU>
%c = builtin.unrealized_conversion_cast to tensor<32x32xf32>
// expected-error @+1 {{takes scales only for both operands, on mma.sync, or on tcgen05 from 128 rows on}}
%r = hlgpu.mma fma [%a], [%a], %c scales (%s, %s : tensor<32x1xf8E8M0FNU>, tensor<32x1xf8E8M0FNU>)
    depth 32 : [tensor<32x32xf8E5M2>], [tensor<32x32xf8E5M2>] -> tensor<32x32xf32>
