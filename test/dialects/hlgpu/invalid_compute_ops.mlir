// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a tile with a layout has sizes that are powers of two}}
%t = builtin.unrealized_conversion_cast to tensor<100xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>>

// -----

// expected-error @+1 {{a layout has 5 lane steps, not 2}}
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #hlgpu.layout<lanes = [1, 2]>>

// -----

// expected-error @+1 {{layout step 3 is neither 0 nor an unused power of two within the tile}}
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #hlgpu.layout<lanes = [3, 0, 4, 8, 16]>>

// -----

// expected-error @+1 {{layout step 32 is neither}}
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32]>>

// -----

// expected-error @+1 {{layout step 16 is neither}}
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16], warps = [16]>>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<32xf32>
// expected-error @+1 {{needs a layout on both sides}}
%r = hlgpu.convert %t : tensor<32xf32> -> tensor<32xf32, #lanes>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<64xf32, #lanes>
// expected-error @+1 {{all of {source, result} have same shape}}
%r = hlgpu.convert %t : tensor<64xf32, #lanes> -> tensor<32xf32, #lanes>

// -----

%t = builtin.unrealized_conversion_cast to tensor<32xf32>
// expected-error @+1 {{needs a source with a layout, and one of its axes}}
%r = hlgpu.warp_reduce sum %t axis 0 : tensor<32xf32> -> tensor<1xf32>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #lanes>
// expected-error @+1 {{needs a source with a layout, and one of its axes}}
%r = hlgpu.warp_reduce sum %t axis 1 : tensor<32xf32, #lanes> -> tensor<1xf32>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<32xf32, #lanes>
// expected-error @+1 {{result must be 'tensor<1xf32, #hlgpu.layout<lanes = [0, 0, 0, 0, 0]>>'}}
%r = hlgpu.warp_reduce sum %t axis 0 : tensor<32xf32, #lanes> -> tensor<1xf32>

// -----

%t = builtin.unrealized_conversion_cast to tensor<8xf32>
// expected-error @+1 {{result #0 must be ranked tensor of bfloat16 type or 32-bit float values}}
%high, %low = hlgpu.split %t : tensor<8xf32> -> tensor<8xf16>

// -----

%t = builtin.unrealized_conversion_cast to tensor<8xf16>
// expected-error @+1 {{operand #0 must be ranked tensor of 32-bit float values}}
%r = hlgpu.round %t : tensor<8xf16>

// -----

%c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
// expected-error @+1 {{needs one or more products of the same types}}
%r = "hlgpu.mma"(%c) {engine = 1 : i32, depth = 8, operandSegmentSizes = array<i32: 0, 0, 1, 0, 0>}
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
// expected-error @+1 {{needs f32 operands for fma}}
%r = hlgpu.mma fma [%a], [%b], %c depth 8 : [tensor<8x8xf16>], [tensor<8x8xf16>] -> tensor<8x8xf32>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%a = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
%b = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
%c = builtin.unrealized_conversion_cast to tensor<8x8xf32, #lanes>
// expected-error @+1 {{layouts are not those that its engine takes}}
%r = hlgpu.mma sync [%a], [%b], %c depth 8 : [tensor<8x8xf32, #lanes>], [tensor<8x8xf32, #lanes>] -> tensor<8x8xf32, #lanes>
