// RUN: tile-opt %s --split-input-file --verify-diagnostics

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{a tile names one block for each '?' in its shape}}
  %t = hl.splat %n : tensor<?x?xi64, #hl.blocks<0>>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{a tile names one block for each '?' in its shape}}
  %t = hl.splat %n : tensor<?xi64, #hl.blocks<-1>>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{the scalar has the tile's element type}}
  %t = "hl.splat"(%n) : (i64) -> tensor<8xf32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{must be 0D tensor}}
  %r = hl.item %t : tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{must be 1D tensor of 64-bit signless integer values}}
  %t = hl.index %n, %n : tensor<8xi32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<8x3xf32>
  // expected-error @+1 {{can only add or remove axes of size 1, and regroup powers of two}}
  %r = hl.reshape %t : tensor<8x3xf32> -> tensor<24xf32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{requires the same element type}}
  %r = hl.reshape %t : tensor<4x8xf32> -> tensor<4x8xf16>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{can only grow axes of size 1}}
  %r = hl.broadcast %t : tensor<4x8xf32> -> tensor<8x8xf32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<8xf32>
  // expected-error @+1 {{can only grow axes of size 1}}
  %r = hl.broadcast %t : tensor<8xf32> -> tensor<8x8xf32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<?xf32, #hl.blocks<0>>
  // expected-error @+1 {{can only grow axes of size 1}}
  %r = hl.broadcast %t : tensor<?xf32, #hl.blocks<0>> -> tensor<?xf32, #hl.blocks<1>>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{order must be a permutation of the source's 2 axes}}
  %r = hl.transpose %t [1, 1] : tensor<4x8xf32> -> tensor<8x8xf32>
}

// -----

hl.kernel @k version 1 {
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{result does not have the source's axes in that order}}
  %r = hl.transpose %t [1, 0] : tensor<4x8xf32> -> tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{needs an extent for each of the tile's 2 axes}}
  %r = hl.mask %t, %t extents [%n] : tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{reduces axis 2 of a tile of rank 2}}
  %r = hl.reduce sum %t axis 2 extent %n : tensor<4x8xf32> -> tensor<4xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{result must have the source's other axes}}
  %r = hl.reduce sum %t axis 0 extent %n : tensor<4x8xf32> -> tensor<4xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %t = builtin.unrealized_conversion_cast to tensor<4xi1>
  // expected-error @+1 {{operand #0 must be ranked tensor of}}
  %r = hl.reduce sum %t axis 0 extent %n : tensor<4xi1> -> tensor<i1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  %b = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  %c = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{cannot multiply 'tensor<4x8xf32>' by 'tensor<4x8xf32>'}}
  %r = hl.dot %a, %b, %c extent %n : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  %b = builtin.unrealized_conversion_cast to tensor<8x4xf32>
  %c = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{accumulator must have the rows of lhs and the columns of rhs}}
  %r = hl.dot %a, %b, %c extent %n : tensor<4x8xf32>, tensor<8x4xf32> -> tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  %b = builtin.unrealized_conversion_cast to tensor<8x8xf16>
  %c = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{needs two integers, or floats of one type, not 'f32' and 'f16'}}
  %r = hl.dot %a, %b, %c extent %n : tensor<4x8xf32>, tensor<8x8xf16> -> tensor<4x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  %b = builtin.unrealized_conversion_cast to tensor<8x8xf32>
  %c = builtin.unrealized_conversion_cast to tensor<4x8xf16>
  // expected-error @+1 {{operand #2 must be ranked tensor of 32-bit float or}}
  %r = hl.dot %a, %b, %c extent %n : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf16>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
  // expected-error @+1 {{result must differ from the source only along the axis}}
  %s = hl.slice %t axis 0 from %n extent %n : tensor<4x8xf32> -> tensor<4x2xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  %i = builtin.unrealized_conversion_cast to tensor<4xi64>
  // expected-error @+1 {{needs an index, of the result's shape, for each axis of the source}}
  %s = hl.take %v[%i : tensor<4xi64>] extents [%n] : tensor<4xf32> -> tensor<8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{needs sources of one shape, and one of their axes}}
  %s = hl.scan %v axis 1 extent %n : tensor<4xf32> -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    hl.yield %a : f32
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{results must be 'tensor<f32>'}}
  %s = hl.fold %v axis 0 extent %n : tensor<4xf32> -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    hl.yield %a : f32
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{combiner must take ('f32') twice, and yield them}}
  %s = hl.fold %v axis 0 extent %n : tensor<4xf32> -> tensor<f32> {
  ^bb0(%a: f32):
    hl.yield %a : f32
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  %s = hl.fold %v axis 0 extent %n : tensor<4xf32> -> tensor<f32> {
  ^bb0(%a: f32, %b: f32):
    // expected-error @+1 {{is in a combiner, which can only do arithmetic on scalars}}
    %t = hl.splat %a : tensor<4xf32>
    hl.yield %a : f32
  }
}

// -----

hl.kernel @k version 1 {
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{cannot change the width, from 'f32' to 'i64'}}
  %b = hl.bitcast %v : tensor<4xf32> -> tensor<4xi64>
}

// -----

hl.kernel @k version 1 {
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{converts f32 to a float of 8 or 4 bits, or that to f16 (e8m0 to f32), not 'f32' to 'f16'}}
  %b = hl.fp8_cast %v : tensor<4xf32> -> tensor<4xf16>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has a $ that is not one of $0 to $1}}
  %b = hl.inline_ptx "mov.b64 $0, $2;" (%n) : (i64) -> i64
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs a result}}
  hl.inline_ptx "trap;" (%n) : (i64) -> ()
}

// -----

%n = builtin.unrealized_conversion_cast to i64
%t = builtin.unrealized_conversion_cast to tensor<8xf16>
// expected-error @+1 {{needs floats or signed integers of 32 or 64 bits, not 'f16'}}
%v, %i = hl.sort %t axis 0 extent %n : tensor<8xf16> -> tensor<8xf16>, tensor<8xi64>

// -----

%n = builtin.unrealized_conversion_cast to i64
%t = builtin.unrealized_conversion_cast to tensor<8xf32>
%p = builtin.unrealized_conversion_cast to tensor<4xi32>
// expected-error @+1 {{positions must have the source's shape}}
%v, %i = hl.sort %t at (%p : tensor<4xi32>) axis 0 extent %n : tensor<8xf32> -> tensor<8xf32>, tensor<8xi64>

// -----

%n = builtin.unrealized_conversion_cast to i64
%t = builtin.unrealized_conversion_cast to tensor<4x8xf32>
// expected-error @+1 {{results must have one shape, which differs from the source's only along the axis}}
%v, %i = hl.sort %t axis 1 extent %n : tensor<4x8xf32> -> tensor<2x8xf32>, tensor<2x8xi64>

// -----

%n = builtin.unrealized_conversion_cast to i64
%t = builtin.unrealized_conversion_cast to tensor<4x8xi32>
// expected-error @+1 {{needs an extent for each of the source's 2 axes}}
%c = hl.histogram %t extents [%n] : tensor<4x8xi32> -> tensor<3xi32>

// -----

%n = builtin.unrealized_conversion_cast to i64
%a = builtin.unrealized_conversion_cast to tensor<2x4x4xf32>
%b = builtin.unrealized_conversion_cast to tensor<4x4xf32>
// expected-error @+1 {{needs matrices, or batches of them with the same leading axes}}
%r = hl.dot %a, %b, %a extent %n : tensor<2x4x4xf32>, tensor<4x4xf32> -> tensor<2x4x4xf32>

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<8x8xi8>
  %c = builtin.unrealized_conversion_cast to tensor<8x8xf32>
  // expected-error @+1 {{adds up products of 'i8' in 'i32'}}
  %r = hl.dot %a, %a, %c extent %n : tensor<8x8xi8>, tensor<8x8xi8> -> tensor<8x8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<32x32xf8E5M2>
  %s = builtin.unrealized_conversion_cast to tensor<32x32xf8E4M3FN>
  %c = builtin.unrealized_conversion_cast to tensor<32x32xf32>
  // expected-error @+1 {{needs an f32 accumulator, and scales of one type for both operands: e8m0 for 8-bit floats}}
  %r = hl.dot %a, %a, %c extent %n scales (%s, %s : tensor<32x32xf8E4M3FN>, tensor<32x32xf8E4M3FN>)
      : tensor<32x32xf8E5M2>, tensor<32x32xf8E5M2> -> tensor<32x32xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %a = builtin.unrealized_conversion_cast to tensor<32x32xui8>
  %s = builtin.unrealized_conversion_cast to tensor<32x32xf8E4M3FN>
  %c = builtin.unrealized_conversion_cast to tensor<32x32xf32>
  // expected-error @+1 {{needs a scale for each 8 elements of an operand along the contracted axis}}
  %r = hl.dot %a, %a, %c extent %n scales (%s, %s : tensor<32x32xf8E4M3FN>, tensor<32x32xf8E4M3FN>)
      : tensor<32x32xui8>, tensor<32x32xui8> -> tensor<32x32xf32>
}

// -----

%n = builtin.unrealized_conversion_cast to i64
%a = builtin.unrealized_conversion_cast to tensor<2x32x32xf8E5M2>
%s = builtin.unrealized_conversion_cast to tensor<32x1xf8E8M0FNU>
%c = builtin.unrealized_conversion_cast to tensor<2x32x32xf32>
// expected-error @+1 {{takes no batch with scales}}
%r = hl.dot %a, %a, %c extent %n scales (%s, %s : tensor<32x1xf8E8M0FNU>, tensor<32x1xf8E8M0FNU>)
    : tensor<2x32x32xf8E5M2>, tensor<2x32x32xf8E5M2> -> tensor<2x32x32xf32>
