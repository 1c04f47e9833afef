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

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<64xf32, #lanes>
// expected-error @+1 {{must fix bits of a column's number that the source's layout gives to registers}}
%half = hlgpu.subtile %t first 0 skipped 16 : tensor<64xf32, #lanes> -> tensor<32xf32, #lanes>

// -----

#lanes = #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>
%t = builtin.unrealized_conversion_cast to tensor<64xf32, #lanes>
// expected-error @+1 {{result must be 'tensor<32xf32, #hlgpu.layout<lanes = [1, 2, 4, 8, 16]>>'}}
%half = hlgpu.subtile %t first 32 skipped 32 : tensor<64xf32, #lanes> -> tensor<64xf32, #lanes>

// -----

%t = builtin.unrealized_conversion_cast to tensor<8xi32>
// expected-error @+1 {{needs keys of one shape, and one of their axes}}
%s = hlgpu.sort %t axis 1 : tensor<8xi32> -> tensor<8xi32>

// -----

%t = builtin.unrealized_conversion_cast to tensor<8xi32>
// expected-error @+1 {{results must be like the keys, except that the axis may be shorter}}
%s = hlgpu.sort %t axis 0 : tensor<8xi32> -> tensor<16xi32>

// -----

%t = builtin.unrealized_conversion_cast to tensor<8xi32>
// expected-error @+1 {{needs keys of one layout}}
%s = hlgpu.exchange %t distance 1 : tensor<8xi32> -> tensor<8xi32>

// -----

!keys = tensor<128xi32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [64]>>
%t = builtin.unrealized_conversion_cast to !keys
// expected-error @+1 {{distance must be one bit of a position, which does not pick the warp}}
%s = hlgpu.exchange %t distance 64 : !keys -> !keys

// -----

!keys = tensor<128xi32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [64]>>
%t = builtin.unrealized_conversion_cast to !keys
// expected-error @+1 {{direction must be another bit of a position}}
%s = hlgpu.exchange %t distance 2 direction 2 : !keys -> !keys

// -----

!keys = tensor<128xi32, #hlgpu.layout<lanes = [2, 4, 8, 16, 32], warps = [64]>>
%t = builtin.unrealized_conversion_cast to !keys
// expected-error @+1 {{results must be}}
%s = hlgpu.exchange %t distance 1 halves : !keys -> !keys
