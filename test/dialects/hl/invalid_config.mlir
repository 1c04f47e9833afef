// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unknown target 'sm_70'; the targets are sm_100a, }}
#target = #hl.target<"sm_70">

// -----

// expected-error @+1 {{must have a target at every stage but 'traced', and none at that}}
hl.kernel @k version 1 stage bound {}

// -----

// expected-error @+1 {{must have a target at every stage but 'traced', and none at that}}
hl.kernel @k version 1 target <"sm_80"> {}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has the attribute 'hl.stagez', which hl does not define}}
  scf.for %i = %n to %n step %n : i64 {} {hl.stagez = "many"}
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.loop' must be a #hl.loop_config on an scf.for}}
  scf.for %i = %n to %n step %n : i64 {} {hl.loop = "many"}
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.loop' must be a #hl.loop_config on an scf.for}}
  hl.loop [%n] attributes {hl.loop = #hl.loop_config<stages = 2>} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.independent' must be a unit on an scf.for}}
  hl.loop [%n] attributes {hl.independent} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.launch' must be a #hl.launch_config on an outermost hl.loop}}
  scf.for %i = %n to %n step %n : i64 {} {hl.launch = #hl.launch_config<warps = 4>}
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has 1 axes, but an order of 2}}
  hl.loop [%n] attributes {hl.launch = #hl.launch_config<warps = 4, order = [1, 0]>} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.loops' must be a list of #hl.loop_config on an hl.loop: one for an outermost loop}}
  hl.loop [%n] attributes {hl.loops = []} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.rolled' must be a list of #hl.rolled_axis on an outermost hl.loop}}
  hl.loop [%n] attributes {hl.rolled = [64, 8]} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.access' must be a #hl.access_config on an access to a tensor}}
  hl.loop [%n] attributes {hl.access = #hl.access_config<indexing = pointer>} {
  ^bb0(%i: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.dot' must be a #hl.dot_config on an hl.dot}}
  hl.loop [%n] attributes {hl.dot = #hl.dot_config<mma = sync>} {
  ^bb0(%i: i64):
  }
}

// -----

// expected-error @+1 {{warps must be a power of two from 1 to 32, not 3}}
#config = #hl.launch_config<warps = 3>

// -----

// expected-error @+1 {{order must be a permutation of 0, 1, ...}}
#config = #hl.launch_config<warps = 4, order = [1, 1]>

// -----

// expected-error @+1 {{l2_grouping needs an order of at least two axes}}
#config = #hl.launch_config<warps = 4, l2_grouping = 2>

// -----

// expected-error @+1 {{occupancy must be at least 1, not 0}}
#config = #hl.launch_config<warps = 4, occupancy = 0>

// -----

// expected-error @+1 {{stages must be at least 1, not 0}}
#config = #hl.loop_config<stages = 0>

// -----

// expected-error @+1 {{a config cannot ask for fma; a dot gets that from its precision}}
#config = #hl.dot_config<mma = fma>

// -----

// expected-error @+1 {{piece must be at least 1 and less than 64, not 64}}
#config = #hl.rolled_axis<length = 64, piece = 64>

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{attribute 'hl.subtile' must be a #hl.subtile_config on an access to a tensor}}
  hl.loop [%n] attributes {hl.subtile = #hl.subtile_config<count = 2>} {
  ^bb0(%i: i64):
  }
}
