// RUN: tile-opt %s --split-input-file --verify-diagnostics

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs three grid sizes, and a body that takes three i64 coordinates}}
  hlgpu.launch "k_0" grid(%n) warps 4 {
  ^bb0(%x: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs three grid sizes, and a body that takes three i64 coordinates}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%x: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 3 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    // expected-error @+1 {{has 3 warps from warp 0 of 3, but needs a power of two of them}}
    hlgpu.role "compute" warps 3 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has 64 warps, not 1 to 32}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 64 {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 64 {
    }
  }
}

// -----

%n = hlgpu.sm_count
// expected-error @+1 {{expects parent op 'hl.kernel'}}
hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
^bb0(%x: i64, %y: i64, %z: i64):
  hlgpu.role "compute" warps 4 {
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{must be in a role}}
    hlgpu.barrier
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{must be in a role}}
    %buffer = hlgpu.alloc slots 2 : <tensor<64xf32>>
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs at least one role}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 1 barrier 1 {
    }
    // expected-error @+1 {{has 4 warps from warp 1 of 8, but needs a power of two of them that starts at a multiple of itself}}
    hlgpu.role "load" warps 4 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 6 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    // expected-error @+1 {{has 4 warps from warp 4 of 6}}
    hlgpu.role "load" warps 4 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{needs a barrier from 1 to 15, unless it has all the warps}}
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    // expected-error @+1 {{needs a barrier from 1 to 15}}
    hlgpu.role "compute" warps 4 barrier 16 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    // expected-error @+1 {{has the name or the barrier of another role}}
    hlgpu.role "compute" warps 4 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 8 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 barrier 1 {
    }
    // expected-error @+1 {{has the name or the barrier of another role}}
    hlgpu.role "load" warps 4 barrier 1 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{can change registers only in whole warpgroups, to multiples of 8}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 2 registers 64 barrier 1 {
    }
    hlgpu.role "load" warps 2 registers 40 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{can change registers only in whole warpgroups, to multiples of 8}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 4 registers 100 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{gives its roles more registers than the 168 a thread that it starts with}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 12 {
  ^bb0(%i: i64, %j: i64, %k: i64):
    hlgpu.role "compute" warps 8 registers 240 barrier 1 {
    }
    hlgpu.role "load" warps 4 registers 40 barrier 2 {
    }
  }
}

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{has clusters of 3 CTAs, not 1, 2, 4 or 8}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 attributes {cluster = 3} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}

// -----

%partial = builtin.unrealized_conversion_cast to tensor<64xf32>
// expected-error @+1 {{must be directly in a role, so that every CTA runs it once}}
%total = hlgpu.cluster_reduce sum %partial : tensor<64xf32>

// -----

hl.kernel @k version 1 {
  %n = hl.size "N"
  // expected-error @+1 {{needs a zeroed scratch for its tickets, and no clusters}}
  hlgpu.launch "k_0" grid(%n, %n, %n) warps 4 attributes {tickets = "absent"} {
  ^bb0(%x: i64, %y: i64, %z: i64):
    hlgpu.role "compute" warps 4 {
    }
  }
}
