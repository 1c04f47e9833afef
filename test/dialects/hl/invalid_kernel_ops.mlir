// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{is in version 2 of the hl format, but this tilec reads version 1}}
hl.kernel @k version 2 {}

// -----

// expected-error @+1 {{name 'a-b' is not an ASCII identifier}}
hl.kernel @"a-b" version 1 {}

// -----

// expected-error @+1 {{option "bias" is not a string}}
hl.kernel @k version 1 options {bias = true} {}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{must be inside a loop}}
  %t = hl.load %x[%n, %n] dims [] extents [] : <f32, 2> -> tensor<f32>
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{name '2d' is not an ASCII identifier}}
  %s = hl.scalar "2d" : f32
}

// -----

hl.kernel @k version 1 {
  %a = hl.size "N"
  // expected-error @+1 {{declares 'N' a second time}}
  %b = hl.size "N"
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{declares 'x' a second time}}
  %s = hl.scalar "x" : f32
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{expects parent op 'hl.kernel'}}
    %m = hl.size "M"
  }
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{value -1 is not between 0 and 2^40}}
  %m = hl.size "M" = -1
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{value 1099511627777 is not between 0 and 2^40}}
  %m = hl.size "M" = 1099511627777
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has 1 sizes for rank 2}}
  %x = hl.tensor input "x" [%n] : <f32, 2>
}

// -----

hl.kernel @k version 1 {
  %s = hl.scalar "s" : i64
  // expected-error @+1 {{sizes must be arithmetic on sizes}}
  %x = hl.tensor input "x" [%s] : <f32, 1>
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{a tensor cannot hold 'f4E2M1FN'}}
  %x = hl.tensor input "x" [] : <f4E2M1FN, 0>
}

// -----

hl.kernel @k version 1 {
  %b = hl.scalar "b" : i1
  // expected-error @+1 {{condition must be arithmetic on sizes}}
  hl.require %b, "b must hold"
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %f = hl.scalar "f" : f32
  // expected-error @+1 {{must name an argument}}
  hl.sample %n normal(%f, %f) : i64
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %f = hl.scalar "f" : f32
  %x = hl.tensor inout "x" [%n, %n] : <f32, 2>
  // expected-error @+1 {{sums along axis 2 of an argument of rank 2}}
  hl.sample %x normal(%f, %f) {sum_axis = 2} : !hl.tensor<f32, 2>
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'index' failed to satisfy constraint}}
  %b = hl.block -1 of %n
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{needs at least one count}}
  hl.loop [] {}
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{body must take ('i64', 'i64')}}
  hl.loop [%n, %n] {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{must yield and return the types that it carries}}
  hl.loop [%n] {
  ^bb0(%i: i64):
    hl.yield %i : i64
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{is a grid launch, which cannot carry values}}
  %r = hl.loop [%n] carrying(%n : i64) {
  ^bb0(%i: i64, %c: i64):
    hl.yield %i : i64
  }
}

// -----

hl.kernel @k version 1 {
  %real = hl.scalar "s" : f32
  %s = arith.fptosi %real : f32 to i64
  // expected-error @+1 {{is a grid launch, so its counts must be arithmetic on sizes}}
  hl.loop [%s] {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{expects parent op to be one of 'hl.loop, hl.scan, hl.fold'}}
  hl.yield
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{length must be a constant, and no less than `least`}}
  %b = hl.block 0 of %n least 4
}

// -----

hl.kernel @k version 1 {
  // expected-error @+1 {{needs an ASCII identifier for a name, and at least one choice}}
  %t = hl.tunable "parts" []
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{is a grid launch, which cannot be untuned}}
  hl.loop [%n] attributes {untuned} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  %yes = arith.constant true
  hl.loop [%n] {
  ^bb0(%i: i64):
    // expected-error @+1 {{must be in an untuned inner loop of one axis}}
    hl.continue_if %yes
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hl.loop [%n] {
  ^bb0(%i: i64):
    hl.loop [%n] attributes {untuned} {
    ^bb0(%j: i64):
      %more = arith.cmpi slt, %j, %i : i64
      // expected-error @+1 {{must be its loop's only one, with a condition known before the iteration}}
      hl.continue_if %more
    }
  }
}

// -----

hl.kernel @k version 1 {
  %v = builtin.unrealized_conversion_cast to tensor<4xf32>
  // expected-error @+1 {{needs tiles of one shape, and an extent for each of their axes}}
  hl.print "v" %v extents [] : tensor<4xf32>
}

// -----

%n = builtin.unrealized_conversion_cast to i64
%t = builtin.unrealized_conversion_cast to tensor<4xi1>
// expected-error @+1 {{needs an extent for each of the condition's 1 axes}}
hl.expect %t, "" extents [] tile [%n] : tensor<4xi1>
