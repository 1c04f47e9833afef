// RUN: tile-opt %s --split-input-file --verify-diagnostics

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = builtin.unrealized_conversion_cast to !hl.tensor<f32, 2>
  // expected-error @+1 {{source must be an argument or a view}}
  %v = hl.view %x [%n] : <f32, 2> -> <f32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{cannot change the element type}}
  %v = hl.view %x [%n] : <f32, 2> -> <i32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{has 1 sizes for rank 3}}
  %v = hl.view %x [%n] : <f32, 2> -> <f32, 3>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{sizes must be arithmetic on sizes}}
    %v = hl.view %x [%i] : <f32, 2> -> <f32, 1>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = builtin.unrealized_conversion_cast to !hl.tensor<f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{tensor must be an argument or a view}}
    %t = hl.load %x[%i, %i] dims [] extents [] : <f32, 2> -> tensor<f32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{has 1 offsets for a tensor of rank 2}}
    %t = hl.load %x[%i] dims [0] extents [%n] : <f32, 2> -> tensor<8xf32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{needs a dimension and an extent for each of the tile's 2 axes}}
    %t = hl.load %x[%i, %i] dims [0] extents [%n] : <f32, 2> -> tensor<8x8xf32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{needs a dimension and an extent for each of the tile's 1 axes}}
    %t = hl.load %x[%i, %i] dims [0] extents [] : <f32, 2> -> tensor<8xf32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{dims must increase and be below the rank, 2}}
    %t = hl.load %x[%i, %i] dims [1, 0] extents [%n, %n] : <f32, 2> -> tensor<8x8xf32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{dims must increase and be below the rank, 2}}
    %t = hl.load %x[%i, %i] dims [2] extents [%n] : <f32, 2> -> tensor<8xf32>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{moves 'f16', but the tensor holds 'f32'}}
    %t = hl.load %x[%i, %i] dims [1] extents [%n] : <f32, 2> -> tensor<8xf16>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  hl.loop [%n] {
  ^bb0(%i: i64):
    %t = hl.splat %i : tensor<i64>
    // expected-error @+1 {{moves 'i64', but the tensor holds 'f32'}}
    hl.store %t, %x[%i, %i] dims [] extents [] : tensor<i64> -> <f32, 2>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <i64, 1>
  %v = hl.view %x [] : <i64, 1> -> <i64, 0>
  hl.loop [%n] {
  ^bb0(%i: i64):
    %t = hl.splat %i : tensor<i64>
    // expected-error @+1 {{writes to the input 'x'}}
    hl.store %t, %v[] dims [] extents [] : tensor<i64> -> <i64, 0>
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{cannot be zeroed: it is neither an output nor scratch}}
  %x = hl.tensor input "x" [%n] {zeroed} : <f32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs a stride for each size, or none, and scratch takes none}}
  %x = hl.tensor scratch "x" [%n] strides [%n] : <f32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %s = hl.stride "y.stride0"
  // expected-error @+1 {{strides must be arithmetic on sizes, or each its own hl.stride}}
  %x = hl.tensor input "x" [%n] strides [%s] : <f32, 1>
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{is the stride of no tensor}}
  %s = hl.stride "x.stride0"
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] strides [%n] : <f32, 1>
  // expected-error @+1 {{source must be dense, with a shape that no config changes}}
  %v = hl.view %x [%n] : <f32, 1> -> <f32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{narrows axis 2 of a tensor of rank 2}}
  %v = hl.narrow %x axis 2 [%n, %n] : <f32, 2>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = builtin.unrealized_conversion_cast to !hl.tensor<f32, 2>
  // expected-error @+1 {{source must be an argument or a view}}
  %v = hl.narrow %x axis 0 [%n, %n] : <f32, 2>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{needs one index for each indexed dimension}}
  %g = hl.gather %x[%n, %n] dims [-1] extents [%n] indexed [0] : <f32, 2> -> tensor<4xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %i = builtin.unrealized_conversion_cast to tensor<4xi64>
  // expected-error @+1 {{indexed dimensions must increase, be below the rank and not be dims}}
  %g = hl.gather %x[%n, %n] dims [0] extents [%n] indexed [0] by (%i : tensor<4xi64>)
      : <f32, 2> -> tensor<4xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %i = builtin.unrealized_conversion_cast to tensor<4xi64>
  // expected-error @+1 {{indices and mask must have the tile's shape}}
  %g = hl.gather %x[%n, %n] dims [-1] extents [%n] indexed [0] by (%i : tensor<4xi64>)
      : <f32, 2> -> tensor<8xf32>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor input "x" [%n] : <f32, 1>
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{writes to the input 'x'}}
  hl.scatter %v, %x[%n] dims [0] extents [%n] indexed [] : tensor<4xf32> -> <f32, 1>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{takes an expected tile, of the value's type, for cas and nothing else}}
  %o = hl.atomic cas %v, %x[%n, %n] dims [1] extents [%n] indexed [] : tensor<4xf32> -> <f32, 2>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{needs integers for xor}}
  %o = hl.atomic xor %v, %x[%n, %n] dims [1] extents [%n] indexed [] : tensor<4xf32> -> <f32, 2>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n] : <i32, 1>
  %v = builtin.unrealized_conversion_cast to tensor<4xi32>
  // expected-error @+1 {{can wait only on signed integers, and then acquires and does not release}}
  %o = hl.atomic wait %v, %x[%n] dims [0] extents [%n] indexed [] : tensor<4xi32> -> <i32, 1>
}
